package io.icekeel.functions

import java.nio.charset.StandardCharsets.UTF_8
import java.time.{Instant, LocalDate, ZoneId}

import scala.jdk.CollectionConverters._
import scala.util.Random
import scala.util.matching.Regex

import org.apache.commons.codec.binary.Hex
import org.apache.spark.sql.{DataFrame, Row, SparkSession}
import org.apache.spark.sql.types.{StringType, StructField, StructType}

/**
 * Columns and constants for the holes in the forms of registered functions.
 *
 * @param hasExtremes
 *   whether some values are at the ends of their types, where Spark fails in any mode
 */
final class Operands(random: Random, hasExtremes: Boolean, hasVariants: Boolean) {
  import Operands._

  private def pick[T](choices: T*): T = choices(random.nextInt(choices.size))

  private def extreme[T](extremes: T*)(usual: => T): T =
    if (hasExtremes && random.nextInt(12) == 0) pick(extremes: _*) else usual

  private def digits(most: Int): String =
    Seq.fill(1 + random.nextInt(most))(pick(0, 5, 9, random.nextInt(10))).mkString

  private def sign: String = pick("", "", "-")

  private def decimal(precision: Int, scale: Int): Column = {
    def largest = s"${"9" * (precision - scale)}.${"9" * scale}"
    def drawn =
      s"${if (precision == scale) "" else digits(precision - scale)}.${if (scale == 0) "" else digits(scale)}"
    Column(
      Set("number", "decimal"),
      s"cast(%s AS decimal($precision, $scale))",
      () => sign + pick("0", largest, "0.5", drawn, drawn, drawn))
  }

  private def real: String = pick(
    sign + pick(
      "0.0",
      "Infinity",
      "1e30",
      "1e-30",
      "2147483647.9",
      "2147483648.5",
      "9223372036854775807",
      "1.005",
      "2.675"),
    pick("NaN", "0.5", "-2.5", "0.285"),
    s"$sign${digits(5)}.${digits(3)}",
    (random.nextGaussian() * 1000).toString
  )

  private def days: Long = extreme[Long](Int.MinValue, Int.MaxValue, 100000000, -100000000)(
    pick(
      random.nextInt(40000) - 10000L,
      random.nextInt(9000000) - 4000000L,
      Math.floorDiv(nearChange, 86400L) + random.nextInt(2),
      LocalDate
        .parse(
          pick(
            "0001-01-01",
            "1582-10-10",
            "1969-12-31",
            "2020-12-31",
            "2021-01-03",
            "2024-01-31",
            "2024-02-29",
            "9999-12-31"))
        .toEpochDay
    ))

  /** In seconds. Some are a day or half a year off, so that an interval ends in the gap or the overlap. */
  private def nearChange: Long =
    pick(Changes: _*) + (random.nextInt(13) - 6) * 900L - random.nextInt(2) + pick(0, 0, 0, 1, -1, -181,
      -184) * 86400L

  private def micros: Long = extreme(Long.MinValue, Long.MaxValue)(
    pick(nearChange, nearChange, days.toInt % 5000000 * 86400L + random.nextInt(86400)) * 1000000 + pick(0, 0,
      1, 120000, 999999))

  /**
   * Where the last character is cut short, Spark's own `substring` gives whatever bytes follow the string in
   * memory.
   */
  private def stray: Int = if (hasExtremes) pick(0xff, 0x80, 0xc3, 0xe9) else pick(0xff, 0x80)

  private def text: Array[Byte] = random.nextInt(15) match {
    case 0 =>
      Array(pick[Byte](0x61, 0x20), stray.toByte) ++ "ab"
        .take(random.nextInt(3))
        .getBytes(UTF_8)
    case 1 => new String(Array.fill(2)(0x80 + random.nextInt(pick(0x500, 0x2000))), 0, 2).getBytes(UTF_8)
    case _ => Seq.fill(random.nextInt(7))(pick(Fragments: _*)).mkString.getBytes(UTF_8)
  }

  private def numeral: String = pick(
    s"$sign${digits(20)}",
    s" +${digits(4)} ",
    s"$sign${digits(12)}.${digits(30)}",
    s"$sign${digits(3)}.${digits(4)}",
    pick(
      "",
      " ",
      "N/A",
      "-",
      ".",
      "1.",
      ".5",
      "1e3",
      "1E-400",
      "1e",
      "NaN",
      "-inf",
      "1d",
      "0x1p3",
      "\t7",
      "١",
      "2147483648",
      "-2147483648")
  )

  private def timeText: String = {
    val local =
      Instant.ofEpochSecond(nearChange + pick(-5, -4, 0, 1, 2, 11) * 3600L).toString.stripSuffix("Z")
    pick(
      local.take(10),
      local.replace('T', ' '),
      s"$local.${digits(10)}",
      s" ${local}Z",
      pick(
        "",
        "never",
        "T",
        "2023-02-29",
        "2024-02-29 24:00:00",
        "2024-01-01 00:00:60",
        "2024-1-5",
        "2024",
        "0000-01-01",
        "1582-10-10 junk",
        "2024-01-01T",
        "12:00:00",
        "2024-01-01 01:02:03+05:30"
      )
    )
  }

  private def json(depth: Int): String = random.nextInt(if (depth == 0) 4 else 12) match {
    case 0 =>
      pick("null", "true", "false", "0", "-0", "7", "-300", "3000000000", "123456789012345678901234567890")
    case 1 =>
      pick("1.50", "-0.001", "1e3", "12345678.9", "0.30000000000000004", "0.0", s"${digits(1)}.${digits(6)}")
    case 2 | 3 => "\"" + pick("", "12", "é雪", "a\\\"b\\n\\u00e9", "x" * 70) + "\""
    case 4 | 5 => Seq.fill(random.nextInt(4))(json(depth - 1)).mkString("[", ", ", "]")
    case _ =>
      val keys =
        random.shuffle(Seq("a", "b", "é") ++ Seq.tabulate(pick(0, 0, 0, 40))("A" + _)).drop(random.nextInt(2))
      keys
        .map(key => "\"" + key + "\": " + json(if (key.length > 1) 0 else depth - 1))
        .mkString("{", ", ", "}")
  }

  private def looseJson: String =
    if (random.nextInt(6) > 0) json(2)
    else
      pick(
        "",
        " ",
        "{",
        "{'a': 1}",
        """{"a": null, "a": 2, "a": 3}""",
        """{"a": 1} x""",
        """{"a": 1, "b": }""",
        """{"~0061": "~d800"}""".replace("~", "\\u"))

  private def regex: String = Seq
    .fill(1 + random.nextInt(3))(pick(RegexParts: _*) + pick("", "", "", "*", "+", "?", "+?", "{2}", "{0,2}"))
    .mkString

  private val columns: Seq[Column] = Seq(
    Column(
      Set("number", "integer"),
      "int(%s)",
      () => pick(Int.MinValue, Int.MaxValue, 0, -1, random.nextInt(), random.nextInt(99))),
    // With the least int, Spark's own `element_at` reads outside its array.
    Column(
      Set("number", "integer", "count"),
      "int(%s)",
      () => extreme(-Int.MaxValue, Int.MaxValue, 0)(pick(1, -1, 2, -3, 4, 13))),
    Column(
      Set("number", "integer"),
      "bigint(%s)",
      () => extreme(Long.MinValue, Long.MaxValue)(pick(0, -1, random.nextLong() >> pick(24, 50)))),
    Column(Set("number"), "float(%s)", () => real),
    Column(Set("number"), "double(%s)", () => real),
    decimal(4, 2),
    decimal(8, 8),
    decimal(15, 2),
    decimal(18, 6),
    decimal(20, 0),
    decimal(38, 18),
    decimal(38, 37),
    Column(Set("seconds"), "bigint(%s)", () => extreme(Long.MaxValue)(nearChange)),
    Column(Set("timestamp"), "timestamp_micros(bigint(%s))", () => micros),
    Column(
      Set("timestamp_ntz"),
      "cast(timestamp_micros(bigint(%s)) AS timestamp_ntz)",
      () => nearChange * 1000000 + pick(0, 7200000001L, -18000000000L)),
    Column(Set("numeral"), "%s", () => numeral),
    Column(Set("time text"), "%s", () => timeText),
    Column(Set("json"), "%s", () => looseJson),
    Column(
      Set("list"),
      "from_json(%s, 'array<int>')",
      () => Seq.fill(random.nextInt(6))(pick("1", "2", "-3", "13", "null")).mkString("[", ",", "]")),
    Column(
      Set("map"),
      "from_json(%s, 'map<string, decimal(9, 2)>')",
      () => pick("{}", """{"a": 1.5, "": 2}""", """{"b": 3, "a": null}"""))
  ) ++ Seq.fill(2)(Column(Set("date"), "date_from_unix_date(int(%s))", () => days)) ++
    Seq.fill(2)(Column(Set("test"), "boolean(%s)", () => random.nextBoolean())) ++
    Seq.fill(2)(Column(Set("text"), "string(unhex(%s))", () => Hex.encodeHexString(text))) ++
    Seq(Column(Set("variant"), "parse_json(%s)", () => json(2))).filter(_ => hasVariants)

  private val constants: Map[String, () => String] = Map(
    "number type" -> (() =>
      pick("int", "bigint", "float", "double", "decimal(5, 2)", "decimal(18, 0)", "decimal(38, 10)")),
    "variant type" -> (() => pick("'boolean'", "'int'", "'bigint'", "'double'")),
    "unit" -> (() => pick("'millisecond'", "'SECOND'", "'minute'", "'hour'", "'day'")),
    "period" -> (() => pick("'week'", "'MM'", "'quarter'", "'year'")),
    "time pattern" -> (() =>
      pick("'yyyy-MM-dd HH:mm:ss'", "'d.M.yy H:m:s.SSS'", "\"yyyyDDD'T%'HH年 %.SSSSSS\"")),
    "regex" -> (() =>
      s"r'${pick("", "", "^")}$regex(${regex}${pick("", "|b", "|")})${pick("", "?")}${pick("", "$", regex)}'"),
    "bits" -> (() => pick("0", "224", "256", "384", "512")),
    "path" -> (() => pick("'$.a'", "'$.a'", "'$.b.a'", "'$.a[1]'", "'$[0]'")),
    "catalog" -> (() => "disk")
  )

  def zone(): String = pick(Zones: _*)

  def fill(form: String): String = "<([a-z][a-z_ ]*)>".r.replaceAllIn(
    form,
    hole => {
      def column = s"c${pick(columns.indices.filter(columns(_).holes(hole.group(1))): _*)}"
      Regex.quoteReplacement(constants.get(hole.group(1)).fold(column)(_()))
    }
  )

  /** With an `id`, and about one null in ten values. */
  def rows(spark: SparkSession, count: Int): DataFrame = {
    val seeds = Seq.tabulate(count)(id =>
      Row.fromSeq(
        id.toString +: columns.map(column => if (random.nextInt(10) == 0) null else column.seed().toString)))
    val names = columns.indices.map("c" + _)
    val values =
      columns.zip(names).map { case (column, name) => s"${column.conversion.format(name)} AS $name" }
    spark
      .createDataFrame(
        spark.sparkContext.parallelize(seeds, 1),
        StructType(("id" +: names).map(StructField(_, StringType))))
      .selectExpr("int(id) AS id" +: values: _*)
  }
}

private object Operands {

  /** `conversion` makes a value of the text of a `seed`. */
  private final case class Column(holes: Set[String], conversion: String, seed: () => Any)

  /** With half hours, a gap of half an hour, gaps at and across midnight, and a day that was left out. */
  private val Zones: Seq[String] =
    Seq(
      "UTC",
      "-03:30",
      "America/New_York",
      "Australia/Lord_Howe",
      "America/Sao_Paulo",
      "America/Toronto",
      "Pacific/Apia",
      "Asia/Kolkata")

  /** The seconds at which those zones change their offsets, in some years. */
  private val Changes: Seq[Long] = Zones.map(ZoneId.of(_).getRules).flatMap { rules =>
    val later =
      for (year <- Seq(2031, 2450, 9998); rule <- rules.getTransitionRules.asScala)
        yield rule.createTransition(year)
    val earlier = rules.getTransitions.asScala.filter(change =>
      Set(1883, 1919, 1942, 2011)(change.getDateTimeBefore.getYear))
    (earlier ++ later).map(_.toEpochSecond)
  }

  /** Some change their length with their case. */
  private val Fragments: Seq[String] =
    Seq(
      "a",
      "a",
      "b",
      "bb",
      "c",
      "ab",
      " ",
      " ",
      "B",
      "7",
      "42",
      "_",
      "-",
      "\n",
      "é",
      "É",
      "ß",
      "ŉ",
      "ΐ",
      "ı",
      "Ж",
      "雪",
      "🙂",
      "a longer part")

  private val RegexParts: Seq[String] =
    Seq(
      "a",
      "b",
      "ab",
      ".",
      "\\d",
      "\\w",
      "\\W",
      "\\s",
      "\\S",
      "\\-",
      "\\n",
      "é",
      "[a-c]",
      "[^a\\d]",
      "[-b7]",
      "[\\s_-]",
      "(?:a|ab)",
      "(?:b+c?)",
      "(a)",
      "\\b",
      "[a&&b]")
}
