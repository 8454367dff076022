package io.icekeel.pipeline

import scala.jdk.CollectionConverters._

import io.icekeel.functions.{Aggregates, Buffer, Expressions}
import io.icekeel.functions.Expressions.allOf
import io.icekeel.proto
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.{
  AggregateExpression,
  AggregateFunction,
  DeclarativeAggregate,
  Partial
}
import org.apache.spark.sql.execution.{ProjectExec, SparkPlan}
import org.apache.spark.sql.execution.aggregate.HashAggregateExec
import org.apache.spark.sql.types.BooleanType

/**
 * Spark's partial aggregate. It gives the keys, and then each function's buffers.
 *
 * @param operands
 *   the inputs of `native`, as Spark works them out
 */
final case class AggregateStage(
    input: Seq[Attribute],
    keys: Seq[Expression],
    functions: Seq[DeclarativeAggregate],
    operands: Seq[Expression],
    native: proto.Aggregation,
    output: Seq[Attribute])
    extends Stage {

  override def operator: proto.Operator = proto.Operator.newBuilder.setAggregate(native).build

  override def describe: String =
    s"IcekeelAggregate(keys=[${keys.mkString(", ")}], functions=[${functions.mkString(", ")}])"

  override def answerer(): InternalRow => UnsafeRow = {
    val project = UnsafeProjection.create(keys ++ operands, input)
    project(_)
  }

  override def inSpark: StageInSpark = new AggregateInSpark(this)

  override def asSparkPlan(child: SparkPlan): SparkPlan = {
    val named = keys.map(Alias(_, "key")())
    HashAggregateExec(
      requiredChildDistributionExpressions = None,
      isStreaming = false,
      numShufflePartitions = None,
      groupingExpressions = named.map(_.toAttribute),
      aggregateExpressions = functions.map(AggregateExpression(_, Partial, isDistinct = false)),
      aggregateAttributes = functions.flatMap(_.aggBufferAttributes),
      initialInputBufferOffset = 0,
      resultExpressions = named.map(_.toAttribute) ++ functions.flatMap(_.inputAggBufferAttributes),
      child = ProjectExec(named ++ input, child)
    )
  }
}

object AggregateStage {
  private final case class NativeBuffer(
      accumulator: String,
      precision: Int,
      operands: Seq[(proto.Expression, Expression)])

  /** `overflowIsFinal` says whether a decimal sum that overflows stays null, if that is known. */
  def of(
      input: Seq[Attribute],
      keys: Seq[Expression],
      functions: Seq[AggregateFunction],
      output: Seq[Attribute],
      overflowIsFinal: => Option[Boolean]): Either[String, AggregateStage] = {
    val expressions = new Expressions(input)
    lazy val decimalSum = overflowIsFinal
      .map(if (_) "hashed_decimal_sum" else "decimal_sum")
      .toRight("Spark's settings for generated code leave open how a sum of decimals overflows")
    for {
      nativeKeys <- allOf(keys.map(expressions.value))
      wanted <- allOf(functions.map(Aggregates.translate))
      buffers <- allOf(wanted.flatten.map(translate(_, expressions, decimalSum)))
    } yield {
      val inputs = buffers.flatMap(_.operands.map(_._1)).distinct
      val native = proto.Aggregation.newBuilder.addAllKeys(nativeKeys.asJava).addAllInputs(inputs.asJava)
      for (buffer <- buffers)
        native.addBuffersBuilder
          .setAccumulator(buffer.accumulator)
          .addAllInputs(buffer.operands.map(operand => Int.box(inputs.indexOf(operand._1))).asJava)
          .setPrecision(buffer.precision)
      val operands = inputs.map(buffers.flatMap(_.operands).toMap)
      AggregateStage(
        input,
        keys,
        functions.map(_.asInstanceOf[DeclarativeAggregate]),
        operands,
        native.build,
        output)
    }
  }

  private def translate(
      buffer: Buffer,
      expressions: Expressions,
      decimalSum: => Either[String, String]): Either[String, NativeBuffer] = {
    def taking(
        accumulator: String,
        precision: Int,
        by: Option[Expression] = None): Either[String, NativeBuffer] = {
      val operands = buffer.operand +: by.toSeq
      allOf(operands.map(expressions.value)).map(native =>
        NativeBuffer(accumulator, precision, native.zip(operands)))
    }
    buffer match {
      case Buffer.Accumulated(accumulator, _, by) => taking(accumulator, 0, by)
      case Buffer.DecimalSum(_, precision) => decimalSum.flatMap(taking(_, precision))
      case Buffer.Counted(operand) =>
        val nullOrTrue = If(IsNull(operand), Literal(null, BooleanType), Literal(true))
        taking("count", 0).left.flatMap(_ =>
          expressions.nullable(operand).map(native => NativeBuffer("count", 0, Seq((native, nullOrTrue)))))
    }
  }
}
