package io.icekeel.functions

import java.math.MathContext

import scala.reflect.ClassTag

import io.icekeel.functions.Translation.{Call, NullTest, SameAs}
import io.icekeel.spark.SparkInternals
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.objects.{AssertNotNull, StaticInvoke}
import org.apache.spark.sql.catalyst.optimizer.NormalizeNaNAndZero
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.types.UTF8String

/** The functions for which the native library gives exactly Spark's values. */
object Functions extends Registry[Translation] {
  private val ExactDoubleDigits: Int = 15

  override val all: Seq[Registration[Translation]] = Seq(
    comparison[EqualTo]("equal", "<number> = <number>"),
    comparison[EqualNullSafe]("null_safe_equal", "<number> <=> <number>"),
    comparison[LessThan]("less", "<number> < <number>"),
    comparison[LessThanOrEqual]("less_or_equal", "<number> <= <number>"),
    comparison[GreaterThan]("greater", "<number> > <number>"),
    comparison[GreaterThanOrEqual]("greater_or_equal", "<number> >= <number>"),
    function[In]("<number> IN (1, 2, NULL)", "The list must hold constants.") {
      case call @ In(operand, list)
          if list.nonEmpty && list.forall(_.isInstanceOf[Literal]) && hasOneType(call) =>
        Call("in", Seq(operand), list.map(item => Wire.literal(item.eval(), operand.dataType)))
    },
    // Spark's set compares floats as boxed objects.
    function[InSet]("<number> IN (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10)", "Floats take up to ten constants.") {
      case InSet(operand, set) if set.nonEmpty && !isFloating(operand.dataType) =>
        Call("in", Seq(operand), set.toSeq.map(Wire.literal(_, operand.dataType)))
    },
    function[IsNull]("<text> IS NULL") { case call => NullTest(call.child) },
    function[IsNotNull]("<number> IS NOT NULL") { case call => SameAs(Not(IsNull(call.child))) },
    plain[And]("and", "<test> AND <test>"),
    plain[Or]("or", "<test> OR <test>"),
    plain[Not]("not", "NOT <test>"),
    plain[If]("case", "if(<test>, <number>, <number>)"),
    function[CaseWhen]("CASE WHEN <test> THEN <number> WHEN <test> THEN <number> END") { case call =>
      val otherwise = call.elseValue.getOrElse(Literal(null, call.dataType))
      Call("case", call.branches.flatMap { case (when, value) => Seq(when, value) } :+ otherwise)
    },
    // All but the last operand appear twice, which would multiply if they held more of the same.
    function[Coalesce]("coalesce(<number>, <number>)", "Only the last operand may hold another `coalesce`.") {
      case Coalesce(operands)
          if operands.size > 1 && !operands.init.exists(_.exists(_.isInstanceOf[Coalesce])) =>
        SameAs(CaseWhen(operands.init.map(operand => (IsNotNull(operand), operand)), operands.last))
    },
    function[StartsWith]("startswith(<text>, 'a')", "The prefix must be a constant.") {
      case StartsWith(text, Text(prefix)) => LikePattern.startingWith(prefix).test(text)
    },
    function[EndsWith]("endswith(<text>, 'b')", "The suffix must be a constant.") {
      case EndsWith(text, Text(suffix)) => LikePattern.endingWith(suffix).test(text)
    },
    function[Contains]("contains(<text>, 'a')", "The part must be a constant.") {
      case Contains(text, Text(part)) => LikePattern.containing(part).test(text)
    },
    function[Like]("<text> LIKE '%a_%'", "The pattern must be a constant.", !_.right.foldable)(
      Function.unlift {
        case Like(text, Text(pattern), escape) =>
          LikePattern.parse(pattern.toString, escape).map(_.test(text))
        case _ => None
      }),
    function[Length]("length(<text>)", "Binary values stay with Spark.") {
      case Length(text) if text.dataType == StringType => Call("length", Seq(text))
    },
    arithmetic[Add]("add", "<number> + <number>"),
    arithmetic[Subtract]("subtract", "<number> - <number>"),
    arithmetic[Multiply]("multiply", "<number> * <number>"),
    function[Divide]("<number> / <number>", "The quotient must be a double.", isAnsi) {
      case call if call.dataType == DoubleType && !isTry(call) => arithmeticCall("divide", call)
    },
    // Java refuses a remainder of decimals whose quotient is too long.
    function[Remainder]("<number> % <number>", canFail = call => isAnsi(call) || isDecimal(call.dataType)) {
      case call if !isTry(call) => arithmeticCall("remainder", call)
    },
    function[UnaryMinus]("- <number>", "A decimal may have up to 34 digits.", _.failOnError) {
      case call if negatesExactly(call.dataType) =>
        Call("multiply", Seq(call.child, minusOne(call.dataType)), isAnsi = call.failOnError)
    },
    function[Cast](
      "cast(<number> AS <number type>)",
      "An integer may become any number, a float a double, and a decimal another decimal, or a double if it has " +
        s"up to $ExactDoubleDigits digits. A timestamp may become a bigint.",
      call => call.evalMode == EvalMode.ANSI && !Cast.canUpCast(call.child.dataType, call.dataType)
    ) {
      case call if call.child.dataType == call.dataType => SameAs(call.child)
      case call if call.child.dataType == TimestampType && call.dataType == LongType =>
        Call("seconds", call.children)
      case call if call.evalMode != EvalMode.TRY && castsExactly(call.child.dataType, call.dataType) =>
        Call("cast", Seq(call.child), isAnsi = call.evalMode == EvalMode.ANSI)
    },
    function[UnscaledValue]("") {
      case UnscaledValue(operand) if DecimalType.is64BitDecimalType(operand.dataType) =>
        Call("carried", Seq(operand))
    },
    plain[UnixDate]("carried", "unix_date(<date>)"),
    function[StaticInvoke](
      "<catalog>.system.bucket(7, <text>)",
      "Iceberg's `truncate`, `years`, `months`, `days` and `hours` are native too. A count or width must be a constant.",
      _ => true
    )(Function.unlift(Transforms.translate)),
    function[AssertNotNull]("", canFail = _ => true) { case call => Call("not_null", call.children) },
    function[CheckOverflowInTableInsert]("") { case call => SameAs(call.child) },
    plain[NormalizeNaNAndZero]("normalise", ""),
    function[Alias]("") { case call => SameAs(call.child) },
    function[KnownFloatingPointNormalized]("") { case call => SameAs(call.child) },
    function[KnownNotNull]("") { case call => SameAs(call.child) }
  )

  private def function[E <: Expression: ClassTag](
      form: String,
      limit: String = "",
      canFail: E => Boolean = (_: E) => false)(
      translate: PartialFunction[E, Translation]): Registration[Translation] =
    Registration[E, Translation](form, limit, canFail)(translate)

  /** For a function that cannot fail, and whose kernel takes its operands as they are. */
  private def plain[E <: Expression: ClassTag](name: String, form: String): Registration[Translation] =
    function[E](form) { case call => Call(name, call.children) }

  private def comparison[E <: Expression: ClassTag](name: String, form: String): Registration[Translation] =
    function[E](form) { case call if hasOneType(call) => Call(name, call.children) }

  private def arithmetic[E <: BinaryArithmetic: ClassTag](
      name: String,
      form: String): Registration[Translation] =
    function[E](form, canFail = isAnsi(_)) { case call if !isTry(call) => arithmeticCall(name, call) }

  private def arithmeticCall(name: String, call: BinaryArithmetic): Call =
    Call(name, call.children, isAnsi = isAnsi(call))

  private object Text {
    def unapply(expression: Expression): Option[UTF8String] =
      Some(expression).collect { case Literal(text: UTF8String, StringType) => text }
  }

  private def hasOneType(call: Expression): Boolean = call.children.map(_.dataType).distinct.size == 1

  private def isAnsi(call: BinaryArithmetic): Boolean = SparkInternals.evalMode(call) == EvalMode.ANSI

  private def isTry(call: BinaryArithmetic): Boolean = SparkInternals.evalMode(call) == EvalMode.TRY

  private def isFloating(ty: DataType): Boolean = ty == FloatType || ty == DoubleType

  private def isDecimal(ty: DataType): Boolean = ty.isInstanceOf[DecimalType]

  /** Spark rounds a decimal to 34 digits as it negates it. */
  private def negatesExactly(ty: DataType): Boolean = ty match {
    case decimal: DecimalType => decimal.precision <= MathContext.DECIMAL128.getPrecision
    case _ => ty.isInstanceOf[NumericType]
  }

  private def minusOne(ty: DataType): Literal =
    if (isDecimal(ty)) Literal(Decimal(-1), DecimalType(1, 0)) else Literal(Cast(Literal(-1), ty).eval(), ty)

  private def castsExactly(from: DataType, to: DataType): Boolean = (from, to) match {
    case (IntegerType | LongType, _: NumericType) => true
    case (FloatType, DoubleType) | (_: DecimalType, _: DecimalType) => true
    case (decimal: DecimalType, DoubleType) => decimal.precision <= ExactDoubleDigits
    case _ => false
  }
}
