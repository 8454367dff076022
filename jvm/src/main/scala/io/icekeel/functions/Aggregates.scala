package io.icekeel.functions

import scala.reflect.ClassTag

import io.icekeel.functions.Functions.isOrderSensitive
import io.icekeel.spark.SparkLine
import org.apache.spark.sql.catalyst.expressions.{Cast, EvalMode, Expression, If, Literal}
import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.sql.types._

/** One column of an aggregate's partial buffer, and the value that it takes of each row. */
sealed trait Buffer { def operand: Expression }

object Buffer {

  /** `accumulator` is a name in `native/functions/src/registry.rs`. Some take `others` too. */
  final case class Accumulated(accumulator: String, operand: Expression, others: Seq[Expression] = Nil)
      extends Buffer

  /** The number of values that are not null. Unlike an accumulator, it takes a column of any type. */
  final case class Counted(operand: Expression) extends Buffer

  /** Its accumulator depends on how Spark would have run the aggregate. */
  final case class DecimalSum(operand: Expression, precision: Int, isMerge: Boolean = false) extends Buffer
}

/** The aggregates whose partial buffers the library fills. Each gives them in the order that Spark does. */
object Aggregates extends Registry[Seq[Buffer]] {
  import Buffer._

  /** Spark evaluates such a value only for the rows that it keeps. */
  private val CannotFail: String = "The value must be one that cannot raise an error."

  override val all: Seq[Registration[Seq[Buffer]]] = Seq(
    // Spark does not evaluate an operand that cannot be null.
    aggregate[Count]("count(<number>)", "It may have one operand, or be `count(*)`.") {
      case Count(Seq(operand)) => Seq(Counted(if (operand.nullable) operand else Literal(1)))
    }.also("count(DISTINCT <text>)", "count_if(<test>)"),
    aggregate[Sum]("sum(<number>)") {
      case sum if SparkLine.evalMode(sum) != EvalMode.TRY && isNumber(sum.child) =>
        firstBufferType(sum) match {
          case ty: DecimalType => Seq(DecimalSum(sum.child, ty.precision), Accumulated("is_empty", sum.child))
          case LongType if SparkLine.evalMode(sum) == EvalMode.ANSI => Seq(Accumulated("ansi_sum", sum.child))
          case LongType => Seq(Accumulated("sum", sum.child))
          case _ => Seq(Accumulated("sum", asDouble(sum.child)))
        }
    },
    aggregate[Average]("avg(<number>)") {
      case average if isNumber(average.child) =>
        firstBufferType(average) match {
          case ty: DecimalType => Seq(DecimalSum(average.child, ty.precision), Counted(average.child))
          case _ =>
            Seq(Accumulated("sum_from_zero", asDouble(average.child)), Counted(asDouble(average.child)))
        }
    },
    aggregate[Min]("min(<number>)") { case Min(operand) => Seq(Accumulated("min", operand)) }
      .also("bool_and(<test>)"),
    aggregate[Max]("max(<text>)") { case Max(operand) => Seq(Accumulated("max", operand)) }
      .also("bool_or(<test>)"),
    moments[VarianceSamp]("var_samp"),
    moments[VariancePop]("var_pop"),
    moments[StddevSamp]("stddev"),
    moments[StddevPop]("stddev_pop"),
    aggregate[First]("first(<number>)", CannotFail) {
      case call if !isOrderSensitive(call.child) => end("first", call.child, call.ignoreNulls)
    }.also("first(<text>, true)"),
    aggregate[Last]("last(<text>)") { case call => end("last", call.child, call.ignoreNulls) }
      .also("last(<number>, true)"),
    extremeBy[MinBy]("min"),
    extremeBy[MaxBy]("max")
  )

  /** The same function of operands that are null where the call's `FILTER` does not hold. */
  def unfiltered(call: AggregateExpression): Either[String, AggregateFunction] =
    (call.aggregateFunction, call.filter) match {
      case (function, None) => Right(function)
      case (First(_, false) | Last(_, false), _) =>
        Left("a FILTER clause on a function that takes nulls is not native")
      case (function, Some(condition)) =>
        val masked = function.mapChildren(operand => If(condition, operand, Literal(null, operand.dataType)))
        Right(masked.asInstanceOf[AggregateFunction])
    }

  /** The buffers that `function` makes of its own `inputAggBufferAttributes`. */
  def merged(function: AggregateFunction): Either[String, Seq[Buffer]] = {
    val columns = function.inputAggBufferAttributes
    translate(function).map(_.zip(columns).map {
      case (_: Counted, counts) => Accumulated("sum", counts)
      case (sum: DecimalSum, sums) => DecimalSum(sums, sum.precision, isMerge = true)
      case (Accumulated(name, _, _), own) =>
        name match {
          case "is_empty" => Accumulated("min", own)
          case "has_any" => Accumulated("max", own)
          case "count_as_double" => Accumulated("sum_from_zero", own)
          case "mean" | "squared_distances" => Accumulated(s"merged_$name", columns.head, columns.tail)
          case "first" | "last" =>
            Accumulated(name, own, Seq(If(columns.last, Literal(true), Literal(null, BooleanType))))
          case "min_by" | "max_by" => Accumulated(name, own, columns.tail)
          case _ => Accumulated(name, own)
        }
    })
  }

  private def aggregate[E <: DeclarativeAggregate: ClassTag](form: String, limit: String = "")(
      buffers: PartialFunction[E, Seq[Buffer]]): Registration[Seq[Buffer]] =
    Registration.of[E, Seq[Buffer]](form, limit, _ => true)(buffers)

  private def moments[E <: CentralMomentAgg: ClassTag](name: String): Registration[Seq[Buffer]] =
    aggregate[E](s"$name(<number>)") { case call =>
      Seq("count_as_double", "mean", "squared_distances").map(Accumulated(_, call.child))
    }

  private def end(name: String, operand: Expression, ignoresNulls: Boolean): Seq[Buffer] = {
    val counted = if (ignoresNulls) operand else Literal(1)
    Seq(Accumulated(name, operand, Seq(counted)), Accumulated("has_any", counted))
  }

  private def extremeBy[E <: MaxMinBy: ClassTag](name: String): Registration[Seq[Buffer]] =
    aggregate[E](s"${name}_by(<text>, <number>)", CannotFail) {
      case call if !isOrderSensitive(call.valueExpr) =>
        Seq(
          Accumulated(s"${name}_by", call.valueExpr, Seq(call.orderingExpr)),
          Accumulated(name, call.orderingExpr))
    }

  private def isNumber(operand: Expression): Boolean = operand.dataType.isInstanceOf[NumericType]

  private def firstBufferType(function: AggregateFunction): DataType =
    function.aggBufferAttributes.head.dataType

  private def asDouble(operand: Expression): Expression = Cast(operand, DoubleType, None, EvalMode.LEGACY)
}
