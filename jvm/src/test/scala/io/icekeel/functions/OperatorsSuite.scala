package io.icekeel.functions

import scala.util.Random

import io.icekeel.dev.{DeleteFiles, SqlTab}
import io.icekeel.memory.MemorySettings
import io.icekeel.sort.NativeSortExec
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanHelper
import org.apache.spark.sql.functions.col

/** The shapes of queries that a scan takes on, beyond one filter and one aggregate. */
class OperatorsSuite extends OperatorChecks {
  test("grouping sets, several distinct aggregates and unions are aggregated in their scans") {
    val both = s"(SELECT few, i, bool FROM $every WHERE i > 0 UNION ALL SELECT name, k + 1, h > 0 FROM $log)"
    val expanded = Seq(
      s"SELECT few, year(day), grouping_id(), sum(d9), max(many) FROM $every WHERE id % 3 > 0 GROUP BY ROLLUP(few, year(day))",
      s"SELECT bool, d, count(*), avg(i) FILTER (WHERE l > 0) FROM $every GROUP BY CUBE(bool, d)",
      s"SELECT bool, count(DISTINCT few), count(DISTINCT d19), sum(i) FROM $every GROUP BY bool",
      s"SELECT few, bool, sum(i) FROM $both GROUP BY GROUPING SETS ((few), (bool), ())"
    )
    for (isAdaptive <- Seq(true, false))
      withConf(
        "spark.sql.adaptive.enabled" -> isAdaptive,
        "spark.icekeel.verify.fraction" -> (if (isAdaptive) 0 else 1)) {
        for (query <- expanded)
          assert(!inSpark("Expand", native(query, "IcekeelExpand", "IcekeelAggregate")), query)
        val tab = native(s"SELECT few, sum(i), count(*) FROM $both GROUP BY few")
        assertEquals(tab.nodes.count(_.contains("IcekeelAggregate")), 2, tab.text)
      }
    val mixed =
      same(s"SELECT count(*), sum(i) FROM (SELECT i FROM $every UNION ALL SELECT id FROM range(5))")._2
    assert(!mixed.has("IcekeelAggregate"), mixed.text)
  }

  test("grouping sets, filtered aggregates and first rows go on in the net") {
    val queries = Seq(
      s"SELECT k, lower(name), stddev(h) > 0, count_if(h > 0) FROM $log WHERE id % 3 > 0 GROUP BY ROLLUP(k, lower(name))",
      s"SELECT k, max_by(text, h), min(name) FILTER (WHERE h > 0) FROM $log GROUP BY CUBE(k)",
      s"SELECT * FROM $log WHERE k > 2 ORDER BY h DESC LIMIT 20"
    )
    for (query <- queries; expected = off(rowsOf(sql(query))); oneIn <- Seq(1, 20)) {
      val (rows, tab) = withConf(MemorySettings.RefusesOneIn -> oneIn)(inNet(rowsOf(sql(query))))
      assertEquals(rows, expected, query)
      assert((tab.has("IcekeelExpand") || tab.has("IcekeelTopN")) && (oneIn > 1 || tab.netUses > 0), tab.text)
    }
  }

  test("first and last see a task's rows in order, around Spark's batches and Java's") {
    val query = s"""SELECT k, first(name), last(name), first(h, true), last(id) FROM $log
                   |WHERE id % 9000 = 0 OR id % (id % 9000) >= 0 GROUP BY k""".stripMargin
    withConf("spark.sql.shuffle.partitions" -> 1, "spark.icekeel.scan.batchRows" -> 1000) {
      val left = rowsLeftToSpark(native(query, "IcekeelAggregate"))
      assert(left > 0 && left < Rows / 2, left)
      val expected = off(rowsOf(sql(query)))
      val wentOnMidway = Seq(30, 60, 120, 240).map { oneIn =>
        val (rows, tab) = withConf(MemorySettings.RefusesOneIn -> oneIn)(inNet(rowsOf(sql(query))))
        assertEquals(rows, expected)
        tab.netUses > 0 && tab.metric("rows decoded natively") > 0
      }
      assert(wentOnMidway.contains(true))
    }
  }

  test("a value that only some rows would evaluate stays with Spark if it can fail") {
    val (outcome, tab) = ansi(true)(same(s"SELECT first(7 div (id - 5)) FROM $log"))
    assert(
      !tab.has("IcekeelAggregate") && tab.has("this form of first is not native"),
      s"$outcome\n${tab.text}")
  }

  test("the first rows by random orders, with ties, NaN, nulls and an offset") {
    val keys = "bool i l f d d9 d18 d38 day ts ntz few many bin nothing -f lower(few) id%5".split(' ').toSeq
    for (seed <- 1 to 40) {
      val random = new Random(seed.toLong)
      def pick(choices: String*) = choices(random.nextInt(choices.size))
      val order = Seq.fill(1 + random.nextInt(2))(
        s"${pick(keys: _*)} ${pick("ASC", "DESC")} NULLS ${pick("FIRST", "LAST")}")
      val rest = s"ORDER BY ${order
          .mkString(", ")}, id ${pick("ASC", "DESC")} LIMIT ${pick("1", "7", "400")} OFFSET ${pick("0", "30")}"
      ansi(false)(
        native(s"SELECT * FROM $every ${pick("", "WHERE i > 0", "WHERE few != ''")} $rest", "IcekeelTopN"))
    }
  }

  test("the first rows skip row groups, pages and other columns, and a deleted row takes no place") {
    for (version <- Seq(2, 3)) {
      val table = events("format-version" -> version, "write.delete.mode" -> "merge-on-read")
      byJava(s"DELETE FROM $table WHERE id < 700 OR h > 2140000000")
      val size = dataFiles(table).map(_.fileSizeInBytes).sum
      for (order <- Seq("id", "id DESC", "h DESC", "k, name DESC, id")) {
        val tab = native(s"SELECT *, _pos FROM $table ORDER BY $order LIMIT 5", "IcekeelTopN(5")
        assert(
          tab.metric("rows decoded natively") < 100 && tab.bytesRead < size / 2,
          s"$order: ${tab.metrics}")
        assert(!tab.has("IcekeelKept"), tab.text)
      }
      assertEquals(check(s"SELECT id, _deleted FROM $table ORDER BY id LIMIT 1"), Seq("(0, true)"))
    }
    val keyed = events()
    val evens = DeleteFiles.equality(iceberg(keyed), Seq("k"), Seq(0, 2, 4, 6).map(Seq(_)))
    iceberg(keyed).newRowDelta.addDeletes(evens).commit()
    sql(s"REFRESH TABLE $keyed")
    native(s"SELECT id, text FROM $keyed ORDER BY h LIMIT 50", "IcekeelTopN")
    val ordered = native(s"SELECT id, h FROM $log ORDER BY id LIMIT 5", "IcekeelTopN")
    assert(
      ordered.bytesRead < native(
        s"SELECT id, h FROM $log ORDER BY -h, id LIMIT 5").bytesRead / 2 + (64 << 10))
  }

  test("the first rows hide no error, and are found again by a second run of one plan") {
    ansi(true) {
      assertEquals(
        same(s"SELECT id FROM $log ORDER BY 7 div (id - 50000), id LIMIT 2")._1,
        Left("DIVIDE_BY_ZERO"))
      assertEquals(
        same(s"SELECT id FROM $log WHERE 7 div (id - 50000) < 9 ORDER BY id LIMIT 2")._1,
        Left("DIVIDE_BY_ZERO"))
    }
    val frame = sql(s"SELECT id FROM $log ORDER BY h LIMIT 9")
    assertEquals(
      Seq.fill(2)(nativeRows(frame)),
      Seq.fill(2)(off(rowsOf(sql(s"SELECT id FROM $log ORDER BY h LIMIT 9")))))
    assert(
      same(s"SELECT id FROM $log ORDER BY h LIMIT 10001")._2
        .has("top-n: it does not take from 1 to 10000 rows"))
  }

  test("the first rows of each group leave the library alone, with their ties") {
    def ranked(function: String, group: String, order: String, test: String) =
      s"SELECT * FROM (SELECT id, few, d, $function() OVER ($group ORDER BY $order) AS place FROM $every) WHERE place $test"
    val queries = Seq(
      ranked("row_number", "PARTITION BY few", "ts DESC, id", "= 1"),
      ranked("row_number", "PARTITION BY lower(few), bool", "d NULLS LAST, id DESC", "<= 3"),
      ranked("rank", "PARTITION BY bool, d19", "d DESC", "<= 20"),
      ranked("dense_rank", "PARTITION BY nothing", "f", "< 4"),
      ranked("rank", "PARTITION BY f", "id", "= 1"),
      ranked("rank", "", "l", "= 1")
    )
    for ((outcome, tab) <- queries.map(same) :+ verified(same(queries.head)))
      assert(outcome.exists(_.nonEmpty) && tab.has("IcekeelGroupLimit"), s"$outcome\n${tab.text}")

    val latest =
      s"SELECT * FROM (SELECT *, rank() OVER (PARTITION BY name ORDER BY k DESC) AS place FROM $log) WHERE place = 1"
    val frame = sql(latest)
    val rows = frame.collect().length
    val sorts = new AdaptiveSparkPlanHelper {}.collect(frame.queryExecution.executedPlan) {
      case sort: NativeSortExec => sort
    }
    assertEquals(sorts.map(_.execute().count()), Seq(rows.toLong))
    assert(netUsesOf(latest, 1, 9, 40) > 0)
  }

  test("a chain that is nested term by term is native, unless it is too deep for a task's stack") {
    for (terms <- Seq(100, 210)) {
      def frame = spark
        .table(log)
        .where((1 to terms).map(number => col("id") % 9999 === number).reduce(_ || _))
        .select("id")
      val (rows, tab) = SqlTab.during(spark)(rowsOf(frame))
      assertEquals((rows, filtersInSpark(tab)), (off(rowsOf(frame)), terms > 200))
      assertNativeScans(tab)
    }
  }

  test("a filter of hundreds of terms is native, and fetches each dictionary and bloom filter once") {
    val table = events(
      "write.parquet.bloom-filter-enabled.column.text" -> true,
      "write.parquet.bloom-filter-max-bytes" -> 32768)
    val size = dataFiles(table).map(_.fileSizeInBytes).sum
    val terms = Seq[Int => String](
      number => s"name = 'name-${2 * number + 1}'",
      number => s"(k = ${number % 7} AND name = 'name-${2 * number + 1}')",
      number => s"text = '${number}x'")
    for (term <- terms) {
      val tab = native(
        s"SELECT id FROM $table WHERE ${(1 to 300).map(term).mkString(" OR ")} OR id = ${Rows - 1}",
        "IcekeelFilter")
      assert(tab.bytesRead < size && tab.metric("row groups skipped natively") > 0, tab.metrics)
    }
  }
}
