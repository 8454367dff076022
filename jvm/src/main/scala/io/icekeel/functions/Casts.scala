package io.icekeel.functions

import io.icekeel.functions.Translation.{Call, SameAs}
import org.apache.spark.sql.catalyst.expressions.{CaseWhen, Cast, EqualTo, EvalMode, Literal, Not}
import org.apache.spark.sql.types._

private object Casts extends Family {

  /** Takes the cast with the types that it is from and to. */
  private type Rule = PartialFunction[(Cast, DataType, DataType), Translation]

  override val all: Seq[Registration[Translation]] = Seq(
    cast("") { case (call, from, to) if from == to => SameAs(call.child) },
    cast("cast(<number> AS <number type>)") {
      case (call, FloatType, to: NumericType) if to != DoubleType =>
        SameAs(call.withNewChildren(Seq(Cast(call.child, DoubleType, None, EvalMode.LEGACY))))
      case (call, _: NumericType, _: NumericType) => Call("cast", call.children, mode = call.evalMode)
    }.also("try_cast(<number> AS <number type>)"),
    cast("cast(<test> AS int)") {
      case (call, BooleanType, to) if isInteger(to) || to == DoubleType || to == StringType =>
        def value(flag: Boolean): Literal = Literal(call.withNewChildren(Seq(Literal(flag))).eval(), to)
        SameAs(CaseWhen(Seq((call.child, value(true)), (Not(call.child), value(false)))))
      case (call, from, BooleanType) if isInteger(from) =>
        SameAs(Not(EqualTo(call.child, Literal.default(from))))
    }.also("cast(<integer> AS boolean)"),
    cast(
      "cast(<decimal> AS string)",
      "Floats and doubles stay with Spark, since JVMs print them differently.") {
      case (call, from, StringType) if isInteger(from) || isDecimal(from) =>
        Call("print_number", call.children, mode = call.evalMode)
    }.also("cast(<integer> AS string)", "try_cast(<decimal> AS string)"),
    cast("cast(<timestamp> AS string)") {
      case (call, DateType, StringType) if !TimePattern.isLegacy =>
        val midnight = Cast(call.child, TimestampNTZType, None, EvalMode.LEGACY)
        Call("print_timestamp", Seq(midnight), Seq(TimeZones.of(call, DateType), text(TimePattern.OfDate)))
      case (call, from @ (TimestampType | TimestampNTZType), StringType) if !TimePattern.isLegacy =>
        Call("print_timestamp", call.children, Seq(TimeZones.of(call, from), text(TimePattern.OfTimestamp)))
    }.also("cast(<date> AS string)", "cast(<timestamp_ntz> AS string)"),
    cast("cast(<numeral> AS <number type>)") { case (call, StringType, _: NumericType) =>
      Call("parse", call.children, mode = call.evalMode)
    }.also("try_cast(<numeral> AS <number type>)"),
    cast("cast(<time text> AS timestamp)") {
      case (call, StringType, to @ (DateType | TimestampType | TimestampNTZType)) =>
        Call("parse", call.children, Seq(TimeZones.of(call, to)), call.evalMode)
    }.also("cast(<time text> AS date)", "try_cast(<time text> AS timestamp_ntz)"),
    cast("to_date(<timestamp>)") {
      case (call, from @ (TimestampType | TimestampNTZType), DateType) =>
        Call("to_date", call.children, Seq(TimeZones.of(call, from)))
      case (call, DateType, to @ (TimestampType | TimestampNTZType)) =>
        Call("start_of_day", call.children, Seq(TimeZones.of(call, to)))
      case (call, TimestampType, TimestampNTZType) =>
        Call("to_local", call.children, Seq(TimeZones.table(call.zoneId)))
      case (call, TimestampNTZType, TimestampType) =>
        Call("to_instant", call.children, Seq(TimeZones.table(call.zoneId)))
    }.also(
      "cast(<timestamp_ntz> AS date)",
      "cast(<date> AS timestamp)",
      "cast(<timestamp> AS timestamp_ntz)",
      "cast(<timestamp_ntz> AS timestamp)"),
    cast("cast(<timestamp> AS bigint)") {
      case (call, TimestampType, LongType) => Call("seconds", call.children)
      case (call, from, TimestampType) if isInteger(from) => Times.ofSeconds(call.child)
    }.also("cast(<integer> AS timestamp)"),
    cast("cast(<text> AS binary)") { case (call, StringType | BinaryType, StringType | BinaryType) =>
      Call("carried", call.children)
    }
  )

  private def cast(form: String, limit: String = "")(rule: Rule): Registration[Translation] =
    function[Cast](form, limit, canFail)(Function.unlift(call =>
      rule.lift((call, call.child.dataType, call.dataType))))

  /** A time near the end of its type overflows as an instant in any mode. */
  private def canFail(call: Cast): Boolean = (call.child.dataType, call.dataType) match {
    case _ if call.evalMode == EvalMode.TRY => false
    case (DateType | TimestampType | TimestampNTZType, TimestampType | TimestampNTZType) => true
    case (TimestampType | TimestampNTZType, DateType) => false
    case (from, to) => call.evalMode == EvalMode.ANSI && !Cast.canUpCast(from, to)
  }
}
