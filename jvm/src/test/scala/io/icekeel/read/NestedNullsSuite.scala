package io.icekeel.read

import java.nio.file.Files

import scala.util.Try

import io.icekeel.dev.StockSpark.exported
import io.icekeel.support.{Env, Jobs, PushdownChecks}
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.catalyst.FunctionIdentifier
import org.apache.spark.sql.catalyst.analysis.{UnresolvedAttribute, UnresolvedFunction}
import org.apache.spark.sql.catalyst.expressions.{Expression, HigherOrderFunction}
import org.apache.spark.sql.catalyst.optimizer.PushProjectionThroughUnion
import org.apache.spark.sql.streaming.Trigger

/** Nothing in Spark may see a value where a struct, an array or a map holds a null. */
class NestedNullsSuite extends PushdownChecks {

  /** Each null follows a value, which is what a careless reader would see in its place. */
  private val Columns = Seq(
    "ints" -> "array(n, NULL, n + 1)",
    "doubles" -> "array(double(n), NULL)",
    "texts" -> "array(string(n), NULL)",
    "counts" -> "map('k', n, 'n', int(NULL))",
    "fields" -> ("named_struct('i', if(id = 1, NULL, n), 'b', if(id = 1, NULL, true), 'f', if(id = 2, NULL, float(n)), " +
      "'t', if(id = 2, NULL, timestamp_seconds(n)))"),
    "holder" -> "named_struct('a', array(n, NULL), 'k', bigint(n))",
    "pairs" -> "array(named_struct('k', 1, 'v', bigint(n)), named_struct('k', 2, 'v', bigint(NULL)))",
    "lists" -> "array(array(date_from_unix_date(n), NULL), array(NULL))"
  )

  private val Rows = {
    val columns = Columns.map { case (name, value) => s"if(id = 3, NULL, $value) AS $name" }
    s"SELECT id, ${columns.mkString(", ")} FROM (SELECT id, int(id) + 7 AS n FROM range(0, 4, 1, 1))"
  }

  private lazy val table = createAs(Rows, catalog = "disk")()

  private val Hive =
    Seq("UDFCoalesce", "UDAFCollectList", "UDTFExplode").map(name => (s"hive_$name".toLowerCase, name))

  private def registerHive(): Unit = for ((name, function) <- Hive)
    sql(
      s"CREATE OR REPLACE TEMPORARY FUNCTION $name AS 'org.apache.hadoop.hive.ql.udf.generic.Generic$function'")

  /** Lists of arguments, in which `#` stands for a column. */
  private val Signatures = Seq(
    "#",
    "#, #",
    "struct(#)",
    "#, 7",
    "#, 'k'",
    "#, ',', 'null'",
    "#, 1, 2",
    "#, id",
    "2, #",
    "'k', #",
    "id = 1, #, #",
    "array(1, 2, 3), #",
    "id, 0.5D, #",
    "#, x -> x",
    "#, x -> x IS NULL",
    "#, (x, y) -> y",
    "#, (x, y) -> y IS NULL",
    "#, '', (x, y) -> concat(x, string(y IS NULL))",
    "#, #, (x, y) -> y",
    "#, #, (k, x, y) -> y"
  )

  /** For each function, its calls on each column that it takes. */
  private lazy val calls: Seq[(String, Seq[String])] = {
    registerHive()
    val (source, state) = (spark.table(table), spark.sessionState)
    val columns = source.queryExecution.analyzed.output.map(column => (column.name, column)).toMap
    def parsed(text: String): Seq[Expression] =
      state.sqlParser
        .parseExpression(s"f($text)")
        .asInstanceOf[UnresolvedFunction]
        .arguments
        .map(_.transformUp {
          case name: UnresolvedAttribute if columns.contains(name.name) => columns(name.name)
        })
        .map {
          case call: UnresolvedFunction =>
            state.functionRegistry.lookupFunction(FunctionIdentifier(call.nameParts.head), call.arguments)
          case other => other
        }
    val arguments = Columns.map { case (column, _) =>
      Signatures.map(_.replace("#", column)).map(text => (text, parsed(text)))
    }
    // Far quicker than analysing each of tens of thousands of calls.
    def mayTake(function: FunctionIdentifier, inputs: Seq[Expression]): Boolean =
      Try(state.functionRegistry.lookupFunction(function, inputs) match {
        case lambda: HigherOrderFunction => lambda.checkArgumentDataTypes().isSuccess
        case other => other.checkInputDataTypes().isSuccess
      }).getOrElse(false)
    def isSound(call: String): Boolean =
      Try(source.selectExpr(call).queryExecution.analyzed.deterministic).getOrElse(false)
    state.functionRegistry
      .listFunction()
      .sortBy(_.funcName)
      .map { function =>
        val forms = arguments.flatMap { choices =>
          val possible = choices.iterator.filter(choice => mayTake(function, choice._2))
          val texts = possible.map(choice => s"`${function.funcName}`(${choice._1})")
          // Of equally frequent maps, `mode` picks one by its address.
          val endings =
            if (function.funcName == "mode") Seq(" FILTER (WHERE id = 1)") else Seq("", " OVER (ORDER BY id)")
          texts.flatMap(call => endings.map(call + _).find(isSound)).take(2)
        }
        // Spark 3 prints the address of a nested value in CSV.
        (
          function.funcName,
          forms.filter(call => isSpark4 || !call.contains("to_csv") || call.endsWith("`(fields)")))
      }
      .filter(_._2.nonEmpty)
  }

  private val Modes = Seq(
    "generated" -> Seq("spark.sql.codegen.maxFields" -> 1000),
    "interpreted" -> Seq(
      "spark.sql.codegen.wholeStage" -> false,
      "spark.sql.codegen.factoryMode" -> "NO_CODEGEN")
  )

  private def inMode(name: String)(body: => Any): Unit = for ((mode, settings) <- Modes)
    test(s"$name, by $mode code") {
      withConf(settings ++ Seq("spark.sql.ansi.enabled" -> false, "spark.sql.adaptive.enabled" -> false): _*)(
        body)
    }

  inMode("every function that takes a nested value") {
    val wanted =
      Seq("to_json", "hash", "explode", "collect_list", "map_zip_with", "aggregate", "lag", "array_join") ++
        Hive.map(_._1) ++ Seq("to_xml").filter(_ => isSpark4)
    assertEquals(wanted.diff(calls.map(_._1)), Nil)
    // One statement for all of a function's calls, unless one fails and would hide the others.
    def answers(forms: Seq[String]): Boolean = {
      val query = s"SELECT ${forms.mkString(", ")} FROM $table"
      Try(sql(query)).isSuccess && same(query)._1.isRight
    }
    val results = calls.map { case (function, forms) =>
      (function, Try(answers(forms) || forms.count(call => answers(Seq(call))) > 0))
    }
    assertEquals(
      results.flatMap { case (function, result) =>
        result.failed.toOption.map(failure => s"$function: $failure")
      },
      Nil)
    val answered = results.count(_._2.get)
    println(
      s"Spark ${spark.version}: $answered of ${calls.size} functions answered, in ${calls.map(_._2.size).sum} calls")
    assert(answered > 100, s"only $answered functions answered")
  }

  inMode("casts, also into a table") {
    val casts = Seq(
      "cast(fields AS struct<i: bigint, b: int, f: double, t: string>)",
      "cast(holder AS struct<a: array<int>, k: double>)",
      "cast(counts AS map<string, double>)",
      "cast(pairs AS array<struct<k: bigint, v: bigint>>)"
    ) ++ Columns.map(column => s"string(${column._1})")
    val query =
      s"SELECT ${casts.zipWithIndex.map { case (cast, n) => s"$cast AS c$n" }.mkString(", ")} FROM $table"
    val copy = unique("disk.db.copy")
    val tab = watch(sql(s"CREATE TABLE $copy USING iceberg AS $query"))
    assertNativeScans(tab)
    // Spark 4.1.0 leaves every write's text out of its SQL tab, so the metric must show the route.
    assert(tab.metric("bytes written by the direct route") > 0, tab.text)
    assertEquals(off(rowsOf(spark.table(copy))), check(query))
  }

  inMode("a filter on a struct's field that is left to Spark's expressions") {
    val (outcome, tab) =
      ansi(true)(same(s"SELECT id FROM $table WHERE (id = 0 OR 7 % id >= 0) AND fields.i + 1 IS NULL"))
    assertEquals((outcome, rowsLeftToSpark(tab)), (Right(Seq("(1)", "(3)")), 4L))
  }

  inMode("a union of scans") {
    registerHive()
    val query =
      s"SELECT hive_udfcoalesce(counts), hive_udfcoalesce(fields) FROM (TABLE $table UNION ALL TABLE $table)"
    // Spark would otherwise move the functions under the union.
    withConf("spark.sql.optimizer.excludedRules" -> PushProjectionThroughUnion.ruleName)(check(query))
  }

  inMode("a column beside a variant") {
    needsSpark("4.0")
    val variants =
      createAs(s"SELECT *, named_struct('v', parse_json('1'), 'n', nullif(id, 1)) AS v FROM ($Rows)")(
        "format-version" -> latestFormat)
    check(s"SELECT to_xml(struct(counts, ints, v.n)), v FROM $variants")
  }

  test("a stream") {
    registerHive()
    def drain(): Seq[String] = {
      val rows = Seq.newBuilder[String]
      spark.readStream
        .table(table)
        .selectExpr("hive_udfcoalesce(counts)", "hive_udfcoalesce(fields)")
        .writeStream
        .option("checkpointLocation", s"file:${Env.scratch()}")
        .trigger(Trigger.AvailableNow)
        .foreachBatch((batch: DataFrame, _: Long) => { rows ++= rowsOf(batch); () })
        .start()
        .awaitTermination()
      rows.result()
    }
    val expected = off(drain())
    assertEquals(expected.size, 4)
    assertNativeScans(watch(assertEquals(drain(), expected)))
  }

  test("a Python UDF") {
    val script = s"""from pyspark.sql import SparkSession
      |spark = SparkSession.builder.getOrCreate()
      |spark.udf.register("shown", lambda *values: repr(values))
      |for whole_stage, factory in [("true", "FALLBACK"), ("false", "NO_CODEGEN")]:
      |    spark.conf.set("spark.sql.codegen.wholeStage", whole_stage)
      |    spark.conf.set("spark.sql.codegen.factoryMode", factory)
      |    answers = {}
      |    for is_on in ["true", "false"]:
      |        spark.conf.set("spark.icekeel.enabled", is_on)
      |        frame = spark.sql("SELECT shown(${Columns.map(_._1).mkString(", ")}) FROM ${createAs(Rows)()}")
      |        answers[is_on] = sorted(frame.collect())
      |        assert ("IcekeelScan" in frame._jdf.queryExecution().toString()) == (is_on == "true")
      |    assert answers["true"] == answers["false"], answers
      |print(answers["true"])
      |""".stripMargin
    val settings = Jobs.settings.toSeq.flatMap { case (key, value) => Seq("--conf", s"$key=$value") }
    val command = Seq(
      s"${exported("SPARK_HOME")}/bin/spark-submit",
      "--master",
      "local[1]",
      "--jars",
      Jobs.jars.mkString(",")) ++
      settings :+ Files.writeString(Env.scratch().resolve("udf.py"), script).toString
    assertMentions(Jobs.outputOf(new ProcessBuilder(command: _*)), "[7, None, 8]", "'n': None")
  }
}
