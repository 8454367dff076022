package io.icekeel.functions

import scala.util.{Failure, Random, Try}
import scala.util.matching.Regex

import io.icekeel.support.PushdownChecks
import org.apache.spark.SparkThrowable
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec
import org.apache.spark.sql.types.NumericType

/**
 * Seeded random filters and aggregates over edge values. `ICEKEEL_QUERIES` asks for more of them. Half are
 * verified too, which must raise no false alarm.
 */
class RandomQueriesSuite extends PushdownChecks {
  private val queries = sys.env.getOrElse("ICEKEEL_QUERIES", if (mayUseNet) "30" else "60").toInt

  private def decimals(precision: Int, scale: Int): (String, Seq[String]) = {
    val (whole, fraction) = ("9" * (precision - scale), "9" * scale)
    val edges = Seq(
      s"0$whole.$fraction",
      s"-0$whole.$fraction",
      "0",
      s"0.${"0" * (scale - 1)}5",
      "-0.5",
      s"0${whole.drop(precision / 2)}.05")
    (s"decimal($precision, $scale)", edges)
  }

  private val reals = Seq("NaN", "-0.0", "0.0", "inf", "-inf", "1.5", "-2.25", "1e30", "1e-30", "3")

  private val numbers: Seq[(String, Seq[String])] = Seq(
    "int" -> Seq("2147483647", "-2147483648", "0", "-1", "7", "46341"),
    "int" -> Seq("1", "2", "-3", "5"),
    "bigint" -> Seq(
      "9223372036854775807",
      "-9223372036854775808",
      "0",
      "-1",
      "3037000500",
      "9007199254740993"),
    "float" -> reals,
    "double" -> reals,
    decimals(4, 2),
    decimals(8, 8),
    decimals(15, 2),
    decimals(18, 6),
    decimals(20, 0),
    decimals(38, 18),
    decimals(38, 37)
  )

  private val texts = Seq(
    "",
    "a",
    "ab",
    "a%b",
    "a_b",
    "é",
    "雪a雪",
    "a\nb",
    "abcabcabcabcabc",
    "the long way round abc",
    "b" * 40 + "a")

  private val dates = Seq("0001-01-01", "1969-12-31", "1970-01-01", "2024-02-29", "9999-12-31")

  /** One file, so that both engines add the rows up in one order. */
  private lazy val table = {
    val random = new Random(1)
    val columns = (numbers :+ ("string" -> texts) :+ ("date" -> dates)).zipWithIndex.map {
      case ((ty, edges), index) =>
        val choices =
          Seq.fill(97)(if (random.nextInt(8) == 0) "NULL" else s"'${edges(random.nextInt(edges.size))}'")
        s"cast(array(${choices.mkString(", ")})[pmod(hash(id, $index), 97)] AS $ty) AS c$index"
    }
    createAs(s"SELECT id, ${columns.mkString(", ")} FROM range(0, 600, 1, 1)", catalog = "disk")(
      "write.parquet.page-row-limit" -> 100)
  }

  private val Hole = "<([a-z][a-z_ ]*)>".r
  private val KnownHoles = Set("number", "number type", "test", "text", "date", "catalog")

  private lazy val numberForms: Seq[String] = Functions.all
    .flatMap(_.forms)
    .filter(Hole.findAllMatchIn(_).forall(hole => KnownHoles(hole.group(1))))
    .filter { form =>
      val sample = form.replace("<number type>", "int").replace("<number>", "c0").replace("<test>", "true")
      val call = new Maker(new Random(0)).fill(sample, 0)
      spark.table(table).selectExpr(call).schema.head.dataType.isInstanceOf[NumericType]
    }

  private final class Maker(random: Random) {
    private def pick[T](choices: T*): T = choices(random.nextInt(choices.size))

    private val text = s"c${numbers.size}"

    private def leaf: String = {
      val index = random.nextInt(numbers.size)
      if (random.nextInt(4) > 0) s"c$index"
      else s"cast('${pick(numbers(index)._2: _*)}' AS ${numbers(index)._1})"
    }

    /** Fills the holes of a registration's form. */
    def fill(form: String, depth: Int): String = Hole.replaceAllIn(
      form,
      _.group(1) match {
        case "number" => Regex.quoteReplacement(number(depth))
        case "number type" => pick(numbers: _*)._1
        case "test" => Regex.quoteReplacement(s"(${condition(depth)})")
        case "text" => text
        case "date" => s"c${numbers.size + 1}"
        case "catalog" => "disk"
        case other => fail(s"$form has the unknown hole $other")
      }
    )

    def number(depth: Int): String = random.nextInt(if (depth == 0) 1 else 10) match {
      case 0 | 1 => leaf
      case 2 => s"cast(${number(depth - 1)} AS ${pick(numbers: _*)._1})"
      case 3 => s"(${fill(pick(numberForms: _*), depth - 1)})"
      case _ => s"(${number(depth - 1)} ${pick("+", "-", "*", "%")} ${number(depth - 1)})"
    }

    def condition(depth: Int): String = random.nextInt(if (depth == 0) 7 else 11) match {
      case 0 | 1 | 2 => s"${number(depth)} ${pick("=", "<", "<=", ">", ">=", "!=", "<=>")} ${number(0)}"
      case 3 => s"${number(depth)} IS ${pick("", "NOT")} NULL"
      case 4 =>
        val index = random.nextInt(numbers.size)
        val list = Seq
          .fill(pick(2, 14))(pick(numbers(index)._2: _*))
          .map(edge => s"cast('$edge' AS ${numbers(index)._1})")
        s"c$index ${pick("", "NOT")} IN (${(list ++ pick(Nil, Nil, Seq("NULL"))).mkString(", ")})"
      case 5 =>
        s"$text LIKE '${Seq.fill(1 + random.nextInt(4))(pick("%", "%", "_", "a", "b", "bc", "雪", "\\\\%")).mkString}'"
      case 6 => s"$text ${pick("=", "<", ">=")} '${pick(texts: _*)}'"
      case 7 => s"NOT (${condition(depth - 1)})"
      case _ => s"(${condition(depth - 1)} ${pick("AND", "OR")} ${condition(depth - 1)})"
    }

    /** Spark may raise either of two errors, so a query that can fail has one expression that can. */
    def query(canFail: Boolean): String = {
      def function = s"${pick("sum", "avg", "min", "max", "count")}(${number(if (canFail) 1 else 2)})"
      val keys = pick("", "", s"GROUP BY $text", s"GROUP BY c${random.nextInt(numbers.size)}, c1")
      val guard = s"id % ${pick(1, 50, 300)} = 0"
      random.nextInt(3) match {
        case 0 => s"SELECT id FROM $table WHERE $guard AND ${condition(if (canFail) 1 else 2)}"
        case 1 if !canFail =>
          s"SELECT ${Seq.fill(3)(s"max(${number(2)})").mkString(", ")}, id FROM $table GROUP BY id"
        case _ if canFail => s"SELECT $function FROM $table WHERE $guard $keys"
        case _ => s"SELECT $function, $function, count(*) FROM $table WHERE ${condition(1)} $keys"
      }
    }
  }

  /** Spark settles some queries while it plans them, by folding constants or from the table's metadata. */
  private def needsScan(query: String): Boolean =
    off(Try(sql(query).queryExecution.sparkPlan)) match {
      case Failure(_: SparkThrowable) => false
      case planned => planned.get.exists(_.isInstanceOf[BatchScanExec])
    }

  for (isAnsi <- Seq(false, true)) test(s"random queries answer as Spark does, with ANSI set to $isAnsi") {
    withConf(
      "spark.sql.ansi.enabled" -> isAnsi,
      "spark.sql.adaptive.enabled" -> false,
      "spark.icekeel.verify.fraction" -> 0.5,
      "spark.sql.shuffle.partitions" -> 1) {
      val drawn = Iterator.from(1).map(seed => new Maker(new Random(seed * 7919L)).query(isAnsi))
      val runs = drawn.filter(needsScan).take(queries).toList.map(same(_))
      val native = runs.count { case (outcome, tab) =>
        outcome.isRight && (tab.has("IcekeelAggregate") || !filtersInSpark(tab))
      }
      assert(native > queries / 3, s"only $native queries were answered natively")
      if (isAnsi) assert(runs.exists(_._1.isLeft), "no query failed")
    }
  }
}
