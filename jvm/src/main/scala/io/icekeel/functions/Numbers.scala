package io.icekeel.functions

import java.math.MathContext

import scala.reflect.ClassTag

import io.icekeel.functions.Translation.{Call, SameAs}
import io.icekeel.spark.SparkInternals.evalMode
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.types._

private object Numbers extends Family {
  private val MaxRoundedScale: Int = 12

  /** Spark 3.5.0 rounds a quotient of decimals twice. */
  private val RoundsQuotientsOnce: Boolean =
    (Decimal(2) / Decimal(3)).toJavaBigDecimal.toPlainString.endsWith("6")

  override val all: Seq[Registration[Translation]] = Seq(
    arithmetic[Add]("add", "<number> + <number>").also("try_add(<integer>, <integer>)"),
    arithmetic[Subtract]("subtract", "<number> - <number>").also("try_subtract(<number>, <number>)"),
    arithmetic[Multiply]("multiply", "<number> * <number>").also("try_multiply(<number>, <number>)"),
    function[Divide]("<number> / <number>", "On Spark 3.5.0 the quotient must be a double.", isAnsi) {
      case call if call.dataType == DoubleType || RoundsQuotientsOnce => arithmeticCall("divide", call)
    }.also("<decimal> / <decimal>", "try_divide(<number>, <number>)"),
    function[IntegralDivide]("<integer> div <integer>", "Decimals stay with Spark.", isAnsi) {
      case call if call.left.dataType == LongType => arithmeticCall("divide", call)
    },
    // Java refuses a remainder of decimals whose quotient is too long.
    function[Remainder]("<number> % <number>", canFail = call => isAnsi(call) || isDecimal(call.dataType)) {
      case call => arithmeticCall("remainder", call)
    },
    function[Pmod](
      "pmod(<number>, <number>)",
      "Decimals stay with Spark.",
      call => isAnsi(call) || isDecimal(call.dataType)) {
      case call if !isDecimal(call.dataType) => arithmeticCall("pmod", call)
    },
    function[UnaryMinus]("- <number>", "A decimal may have up to 34 digits.", _.failOnError) {
      case call if negatesExactly(call.dataType) =>
        val mode = if (call.failOnError) EvalMode.ANSI else EvalMode.LEGACY
        Call("multiply", Seq(call.child, minusOne(call.dataType)), mode = mode)
    },
    function[Abs](
      "abs(<number>)",
      "A decimal may have up to 34 digits.",
      call => call.failOnError && !isFloating(call.dataType) && !isDecimal(call.dataType)) {
      case call if negatesExactly(call.dataType) => Call("abs", call.children)
    },
    function[Round](
      "round(<number>, 2)",
      s"The scale must be a constant from 0 to $MaxRoundedScale. Floats stay with Spark.",
      _.dataType != DoubleType)(Function.unlift(round)).also("round(<number>)"),
    function[Floor]("floor(<number>)")(whole("floor")),
    function[Ceil]("ceil(<number>)")(whole("ceil")),
    function[Murmur3Hash]("hash(<number>, <text>, <test>)", "Nested values stay with Spark.") {
      case call if call.children.nonEmpty => Call("hash", call.children, Seq(integer(call.seed.toLong)))
    },
    function[XxHash64]("xxhash64(<number>, <text>, <date>)", "Nested values stay with Spark.") {
      case call if call.children.nonEmpty => Call("xxhash64", call.children, Seq(integer(call.seed)))
    },
    function[UnscaledValue]("") {
      case UnscaledValue(operand) if DecimalType.is64BitDecimalType(operand.dataType) =>
        Call("carried", Seq(operand))
    }
  )

  private def arithmetic[E <: BinaryArithmetic: ClassTag](
      name: String,
      form: String): Registration[Translation] =
    function[E](form, canFail = isAnsi(_)) { case call => arithmeticCall(name, call) }

  private def arithmeticCall(name: String, call: BinaryArithmetic): Call =
    Call(name, call.children, mode = EvalMode(evalMode(call).id))

  private def isAnsi(call: BinaryArithmetic): Boolean = evalMode(call) == EvalMode.ANSI

  private def round(call: Round): Option[Translation] =
    Integer.unapply(call.scale).filter(scale => scale >= 0 && scale <= MaxRoundedScale).collect {
      case _ if isInteger(call.dataType) => SameAs(call.child)
      case _ if isDecimal(call.dataType) => Call("cast", Seq(call.child), mode = EvalMode.ANSI)
      case scale if call.dataType == DoubleType => Call("round", Seq(call.child), Seq(integer(scale)))
    }

  private def whole(name: String): PartialFunction[UnaryExpression, Translation] = {
    case call if call.child.dataType == LongType => SameAs(call.child)
    case call => Call(name, call.children)
  }

  /** Spark rounds a decimal to 34 digits as it negates it. */
  private def negatesExactly(ty: DataType): Boolean = ty match {
    case decimal: DecimalType => decimal.precision <= MathContext.DECIMAL128.getPrecision
    case _ => ty.isInstanceOf[NumericType]
  }

  private def minusOne(ty: DataType): Literal =
    if (isDecimal(ty)) Literal(Decimal(-1), DecimalType(1, 0)) else Literal(Cast(Literal(-1), ty).eval(), ty)
}
