package io.icekeel.functions

import java.time.temporal.ChronoUnit
import java.util.Locale

import scala.collection.compat._
import scala.reflect.ClassTag

import io.icekeel.functions.Translation.{Call, SameAs}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.types._

private object Times extends Family {

  /** The microseconds of each of Spark's units up to a day. */
  private val Units: Map[String, Long] = Map(
    "MICROSECOND" -> ChronoUnit.MICROS,
    "MILLISECOND" -> ChronoUnit.MILLIS,
    "SECOND" -> ChronoUnit.SECONDS,
    "MINUTE" -> ChronoUnit.MINUTES,
    "HOUR" -> ChronoUnit.HOURS,
    "DAY" -> ChronoUnit.DAYS,
    "DD" -> ChronoUnit.DAYS
  ).map { case (name, unit) => (name, unit.getDuration.toNanos / 1000) }

  private val Months: Map[String, Long] =
    Map("MONTH" -> 1, "MON" -> 1, "MM" -> 1, "QUARTER" -> 3, "YEAR" -> 12, "YYYY" -> 12, "YY" -> 12)

  private val ConstantUnit: String = "The unit must be a constant."
  private val ConstantInterval: String = "The interval must be a constant."

  override val all: Seq[Registration[Translation]] = Seq(
    plain[Year]("year", "year(<date>)").also("year(<timestamp>)"),
    plain[Quarter]("quarter", "quarter(<date>)"),
    plain[Month]("month", "month(<date>)"),
    plain[DayOfMonth]("day", "day(<date>)"),
    plain[DayOfWeek]("dayofweek", "dayofweek(<date>)"),
    plain[WeekDay]("weekday", "weekday(<date>)"),
    plain[DayOfYear]("dayofyear", "dayofyear(<date>)"),
    plain[WeekOfYear]("weekofyear", "weekofyear(<date>)"),
    clockField[Hour]("hour").also("hour(<timestamp_ntz>)"),
    clockField[Minute]("minute"),
    clockField[Second]("second"),
    function[TruncDate]("trunc(<date>, <period>)", ConstantUnit, Always)(Function.unlift(truncatedDate)),
    function[TruncTimestamp]("date_trunc(<unit>, <timestamp>)", ConstantUnit, Always)(
      Function.unlift(truncatedTimestamp))
      .also("date_trunc(<period>, <timestamp>)"),
    ofDays[DateAdd]("add", "date_add(<date>, <count>)").also("<date> + INTERVAL 3 DAYS"),
    ofDays[DateSub]("subtract", "date_sub(<date>, <count>)"),
    ofDays[DateDiff]("subtract", "datediff(<date>, <date>)"),
    function[AddMonths]("add_months(<date>, <count>)", canFail = Always) { case call =>
      Call("add_months", call.children)
    },
    function[LastDay]("last_day(<date>)") { case call => Call("last_day", call.children) },
    function[DateAddYMInterval]("<date> - INTERVAL 14 MONTHS", ConstantInterval, Always) {
      case DateAddYMInterval(date, Literal(months: Int, _)) => Call("add_months", Seq(date, Literal(months)))
    },
    function[TimestampAddYMInterval]("<timestamp> + INTERVAL 6 MONTHS", ConstantInterval, Always) {
      case call @ TimestampAddYMInterval(timestamp, Literal(months: Int, _), _) =>
        Call(
          "add_interval",
          Seq(timestamp),
          Seq(TimeZones.of(call, timestamp.dataType), integer(months.toLong), integer(0)))
    },
    plain[UnixDate]("carried", "unix_date(<date>)"),
    unixTime[UnixTimestamp]("unix_timestamp(<timestamp>)").also("unix_timestamp(<date>)"),
    unixTime[ToUnixTimestamp]("to_unix_timestamp(<timestamp_ntz>)"),
    function[SecondsToTimestamp]("timestamp_seconds(<integer>)", "It takes integers.", Always) {
      case SecondsToTimestamp(seconds) if isInteger(seconds.dataType) => ofSeconds(seconds)
    },
    function[FromUnixTime](
      "from_unixtime(<seconds>, <time pattern>)",
      "The pattern is as for `date_format`.",
      Always) {
      case call if pattern(call.format).nonEmpty =>
        SameAs(DateFormatClass(SecondsToTimestamp(call.sec), call.format, call.timeZoneId))
    },
    function[DateFormatClass](
      "date_format(<timestamp>, <time pattern>)",
      "The pattern must be a constant, with fields that are numbers. Under the legacy parser policy no time is printed natively.",
      Always
    )(Function.unlift(call =>
      pattern(call.right).map(native =>
        Call("print_timestamp", Seq(call.left), Seq(TimeZones.of(call, call.left.dataType), text(native))))))
  ) ++ ifPresent("TimeAdd", "TimestampAddInterval")(
    function[BinaryExpression]("<timestamp> + INTERVAL 25 HOURS", ConstantInterval, Always)(
      Function.unlift(plusTime))
      .also("<timestamp> - INTERVAL 1 DAY", "<timestamp_ntz> + INTERVAL 90 MINUTES"))

  def ofSeconds(seconds: Expression): Translation =
    Call(
      "multiply",
      Seq(Cast(seconds, LongType, None, EvalMode.LEGACY), Literal(Units("SECOND"))),
      mode = EvalMode.ANSI)

  private def clockField[E <: GetTimeField: ClassTag](name: String): Registration[Translation] =
    function[E](s"$name(<timestamp>)") { case call =>
      Call(name, call.children, Seq(TimeZones.of(call, call.child.dataType)))
    }

  /** A sum of days that wraps is left to Spark. */
  private def ofDays[E <: Expression: ClassTag](name: String, form: String): Registration[Translation] =
    function[E](form) { case call => Call(name, call.children, mode = EvalMode.ANSI) }

  private def unit(format: Expression): Option[String] = Text.unapply(format).map(_.toUpperCase(Locale.ROOT))

  private def truncatedDate(call: TruncDate): Option[Translation] = unit(call.format).collect {
    case "WEEK" => Call("start_of_week", Seq(call.date))
    case name if Months.contains(name) => Call("start_of_period", Seq(call.date), Seq(integer(Months(name))))
  }

  private def truncatedTimestamp(call: TruncTimestamp): Option[Translation] = unit(call.format).collect {
    case name if Units.contains(name) =>
      Call("truncate_timestamp", Seq(call.timestamp), Seq(TimeZones.table(call.zoneId), integer(Units(name))))
    case name if name == "WEEK" || Months.contains(name) =>
      val date = Cast(call.timestamp, DateType, call.timeZoneId, EvalMode.LEGACY)
      SameAs(Cast(TruncDate(date, call.format), TimestampType, call.timeZoneId, EvalMode.LEGACY))
  }

  private def plusTime(call: BinaryExpression): Option[Translation] = Some((call, call.right)).collect {
    case (zoned: TimeZoneAwareExpression, Literal(micros: Long, _: DayTimeIntervalType)) =>
      Call(
        "add_interval",
        Seq(call.left),
        Seq(TimeZones.of(zoned, call.left.dataType), integer(0), integer(micros)))
  }

  private def unixTime[E <: UnixTime: ClassTag](form: String): Registration[Translation] =
    function[E](
      form,
      "Text stays with Spark.",
      call => !isTimestamp(call.left) || Text.unapply(call.right).isEmpty) {
      case call if Text.unapply(call.right).nonEmpty && call.left.dataType == DateType =>
        Call("unix_seconds", Seq(Cast(call.left, TimestampType, call.timeZoneId, EvalMode.LEGACY)))
      case call if Text.unapply(call.right).nonEmpty && isTimestamp(call.left) =>
        Call("unix_seconds", Seq(call.left))
    }

  private def isTimestamp(value: Expression): Boolean =
    value.dataType == TimestampType || value.dataType == TimestampNTZType

  private def pattern(format: Expression): Option[String] =
    Option.unless(TimePattern.isLegacy)(format).flatMap(Text.unapply).flatMap(TimePattern.translate)
}
