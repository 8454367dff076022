package io.icekeel.join

import io.icekeel.dev.SqlTab
import io.icekeel.support.Env
import munit.Location
import org.apache.spark.sql.execution.exchange.{ReusedExchangeExec, ShuffleExchangeLike}

/** The keys of a join's smaller side, in the scan of the other. */
class RuntimeFilterSuite extends JoinChecks {
  private lazy val few: String = s"(SELECT id * 50 AS id, v, s FROM $names WHERE id IN (7, 77))"

  private def filtered(query: String)(implicit at: Location): SqlTab = {
    val (outcome, tab) = same(query)
    assert(
      outcome.exists(_.nonEmpty) && tab.has("IcekeelRuntimeFilter") && !tab.has("runtime filter:"),
      s"$query: $outcome\n${tab.text}")
    tab
  }

  private def unfiltered(query: String)(implicit at: Location): Unit = {
    val (outcome, tab) = same(query)
    assert(outcome.exists(_.nonEmpty) && !tab.has("IcekeelRuntimeFilter"), s"$query: $outcome\n${tab.text}")
  }

  for (isAdaptive <- Seq(true, false); isNative <- Seq(true, false))
    test(s"a few keys skip all but their pages, with AQE $isAdaptive and native joins $isNative") {
      withConf("spark.sql.adaptive.enabled" -> isAdaptive, "spark.icekeel.join.enabled" -> isNative) {
        val query = s"SELECT * FROM $log a JOIN $few b USING (id)"
        // The smaller side's rows are decoded once.
        for (tab <- Seq(filtered(query), shuffled(filtered(query))))
          assert(rowsDecoded(tab) <= 2 * 128 + 90, tab.metrics)
      }
    }

  test("keys of every type and of several columns reach the scan, as lists, bitmaps and bloom filters") {
    for (keys <- Seq("f", "d", "i", "l", "d9, day", "d38, bin", "many", "bool, ts"); most <- Seq(9, 900)) {
      val on = keys
        .split(", ")
        .map(key => s"a.$key ${if (most > 9 && key == "d") "<=>" else "="} b.$key")
        .mkString(" AND ")
      val query = s"SELECT a.id, b.id FROM $every a JOIN (SELECT * FROM $every WHERE id < $most) b ON $on"
      if (keys.length % 2 == 0) verified(filtered(query)) else shuffled(filtered(query))
    }
  }

  test("a filter crosses shuffles, projections, unions, joins and aggregates") {
    val inner = Seq(
      s"SELECT id + 0D AS other, id AS key FROM (SELECT /*+ REPARTITION_BY_RANGE(2, h) */ * FROM $log)",
      s"SELECT id AS key FROM $log UNION ALL SELECT id FROM $log WHERE k > 0",
      s"SELECT a.id AS key, b.s FROM $log a LEFT JOIN $names b ON a.k = b.id",
      s"SELECT id AS key, sum(h) / count(*) FROM $log GROUP BY id"
    )
    for (rows <- inner; isAdaptive <- Seq(true, false)) {
      val tab = adaptive(isAdaptive)(
        filtered(s"SELECT /*+ BROADCAST(b) */ * FROM ($rows) a JOIN $few b ON a.key = b.id"))
      assert(rowsDecoded(tab) < Rows / 10, s"$rows: ${tab.metrics}")
    }
  }

  test("keys are also read from the broadcast of a join that has none, and EXPLAIN shows the wait") {
    val side = s"(SELECT /*+ BROADCAST(b) */ b.id FROM $facts a JOIN $few b ON a.id < b.v)"
    val query = s"SELECT /*+ MERGE(a) */ * FROM $log a JOIN $side b USING (id)"
    assert(rowsDecoded(filtered(query)) < Rows / 10)
    assertMentions(explain(s"FORMATTED $query"), "IcekeelAwaitKeys", "IcekeelRuntimeFilter", "IcekeelJoin")
  }

  test("no filter reaches a side whose rows all count, or crosses what depends on other rows") {
    for (kind <- Seq("LEFT", "FULL", "LEFT ANTI"))
      unfiltered(s"SELECT a.id FROM $log a $kind JOIN $few b USING (id)")
    val inner = Seq(
      s"SELECT id FROM $log ORDER BY id LIMIT 4000",
      s"SELECT id FROM $log TABLESAMPLE (99 PERCENT) REPEATABLE (3)",
      s"SELECT id, row_number() OVER (PARTITION BY k ORDER BY id) FROM $log",
      s"SELECT /*+ REPARTITION(3) */ id FROM $log",
      s"SELECT id, monotonically_increasing_id() FROM $log",
      s"SELECT max(id) AS id FROM $log WHERE id <= 350 GROUP BY k"
    )
    for (rows <- inner) unfiltered(s"SELECT /*+ BROADCAST(b) */ * FROM ($rows) a JOIN $few b USING (id)")
    withConf("spark.icekeel.runtimeFilter.enabled" -> false)(
      unfiltered(s"SELECT * FROM $log a JOIN $few b USING (id)"))
  }

  test("no keys are taken from a shuffle whose rows may differ when it is computed again") {
    val sources = Seq(
      "SELECT id FROM range(9) WHERE rand(1) < 0.99",
      s"SELECT first(id) AS id FROM $names WHERE id = 7 GROUP BY k DISTRIBUTE BY 1",
      "SELECT id FROM plain_rdd WHERE id > 0"
    )
    spark
      .createDataFrame(spark.range(9).toDF().rdd, spark.range(9).schema)
      .createOrReplaceTempView("plain_rdd")
    for (rows <- sources) shuffled(unfiltered(s"SELECT * FROM $log a JOIN ($rows) b USING (id)"))
  }

  test("under an aggregate, a group keeps all its rows or none, also where Java reads some") {
    val keys = s"(SELECT name FROM $log WHERE id < 95)"
    val query =
      s"SELECT * FROM (SELECT name, 1 DIV (count(*) DIV 600) FROM $log GROUP BY name) JOIN $keys USING (name)"
    filtered(query)
    assert(netUsesOf(query, 1, 30, 100) > 0)
  }

  test("an exchange that is used twice is still computed once, and a cached plan keeps all its rows") {
    val groups = s"(SELECT id, max(h) AS h FROM $log GROUP BY id)"
    for (isAdaptive <- Seq(true, false)) adaptive(isAdaptive) {
      val query =
        s"SELECT h FROM $groups JOIN $few USING (id) UNION ALL SELECT max(h + id) FROM $groups WHERE id IS NOT NULL"
      same(query)
      assertEquals(collect(lastPlan(query)) { case reused: ReusedExchangeExec => reused }.size, 1)
      val twice = Seq("id < 9", "id > 80").map(filter =>
        s"SELECT h FROM $groups JOIN (SELECT id FROM $names WHERE $filter) USING (id)")
      same(twice.mkString(" UNION ALL "))
    }
    val cached = sql(s"SELECT id, h FROM $log").cache()
    try
      assertEquals((cached.join(sql(s"SELECT * FROM $few"), "id").count(), cached.count()), (2L, Rows.toLong))
    finally cached.unpersist()
  }

  test(
    "AQE learns the smaller side's size before it shuffles the larger, and does without keys that are late") {
    val query = s"SELECT * FROM $log a JOIN $few b USING (id)"
    shuffled(withConf("spark.sql.adaptive.autoBroadcastJoinThreshold" -> "1m") {
      filtered(query)
      assertEquals(collect(lastPlan(query)) { case exchange: ShuffleExchangeLike => exchange }.size, 1)
    })
    for (isAdaptive <- Seq(true, false)) {
      val tab = shuffled(
        adaptive(isAdaptive)(withConf("spark.icekeel.runtimeFilter.timeout" -> "0s")(same(query)._2)))
      assert(rowsDecoded(tab) >= Rows, tab.metrics)
    }
  }

  test("files are skipped by their bounds, without being opened") {
    val table = createAs("SELECT id, string(id) AS text FROM range(0, 4000, 1, 20)", catalog = "disk")()
    val tab = filtered(s"SELECT * FROM $table a JOIN $few b USING (id)")
    assertEquals(tab.metric("number of file splits read"), 3L)
    assert(netUsesOf(s"SELECT * FROM $table a JOIN $few b USING (id)", 1) > 0)
    val buckets = createAs(s"SELECT * FROM $table", "PARTITIONED BY (bucket(20, text))", "disk")()
    assertEquals(
      filtered(s"SELECT * FROM $buckets a JOIN $few b ON text = string(b.id)").metric(
        "number of file splits read"),
      3L)
  }

  test("a file that a compaction replaces after the scan was planned is still read") {
    withCatalog(s"file:${Env.scratch()}", "cache-enabled" -> "true") { catalog =>
      val table = createAs("SELECT id FROM range(0, 4000, 1, 20)", catalog = catalog)()
      val frame = sql(s"SELECT id FROM $table a JOIN $few b USING (id)")
      assertMentions(frame.queryExecution.executedPlan.toString, "IcekeelRuntimeFilter")
      sql(s"CALL $catalog.system.rewrite_data_files('$table')")
      assertEquals(nativeRows(frame), Seq("(350)", "(3850)"))
    }
  }

  test("a filter that drops few rows is mostly left out") {
    val most = "(SELECT id * 2 AS key FROM range(0, 100) WHERE id <> 50)"
    val rows = s"(SELECT substring(name, 6) AS name, id FROM $log)"
    val tab = filtered(
      s"SELECT /*+ MERGE(b) */ a.id FROM $rows a JOIN (SELECT string(key) AS name FROM $most) b USING (name)")
    val shuffledRows = tab.metric("internal.metrics.shuffle.write.recordsWritten")
    assert(shuffledRows > Rows - Rows / 200, shuffledRows)
  }

  test("Spark's own bloom filter reaches the scan") {
    val injecting = Seq[(String, Any)](
      "spark.icekeel.runtimeFilter.enabled" -> false,
      "spark.sql.optimizer.runtime.bloomFilter.applicationSideScanSizeThreshold" -> 0)
    shuffled(withConf(injecting: _*) {
      val query = s"SELECT * FROM $log a JOIN $names b ON a.id = b.id WHERE b.v = 1"
      val tab = verified(native(query, "might_contain(subquery"))
      assert(rowsDecoded(tab) < Rows / 10, tab.metrics)
    })
  }

  test("a copy-on-write statement keeps the rows that its join does not match") {
    val table = createAs(s"SELECT id, k FROM $log", catalog = "disk")()
    sql(s"MERGE INTO $table a USING $few b ON a.id = b.id WHEN MATCHED THEN UPDATE SET k = -1")
    sql(s"DELETE FROM $table WHERE id - 1 IN (SELECT id FROM $few)")
    assertEquals(off(rowsOf(sql(s"SELECT count(*), count_if(k = -1) FROM $table"))), Seq(s"(${Rows - 2}, 2)"))
  }
}
