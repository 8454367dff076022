package io.icekeel.read

import io.icekeel.support.{Env, SqlSuite}
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanHelper
import org.apache.spark.sql.execution.exchange.{ReusedExchangeExec, ShuffleExchangeLike}
import org.apache.spark.sql.streaming.Trigger

/** Spark plans and runs the same work around our scan as around Iceberg's. */
class PlansSuite extends SqlSuite with AdaptiveSparkPlanHelper {
  private lazy val facts =
    createAs("SELECT id, int(id % 4) AS p, id % 10 AS k FROM range(400)", "PARTITIONED BY (p)")()

  /** The shuffles, the reused exchanges and the splits read, which must be the same as without us. */
  private def checkShape(query: String): (Int, Int, Long) = {
    def shape = {
      val frame = sql(query)
      val splits = watch(frame.collect()).metric("number of file splits read")
      val plan = frame.queryExecution.executedPlan
      (
        collect(plan) { case e: ShuffleExchangeLike => e }.size,
        collect(plan) { case e: ReusedExchangeExec => e }.size,
        splits)
    }
    assert(check(query).nonEmpty)
    assertEquals(shape, off(shape))
    shape
  }

  for (adaptive <- Seq(true, false)) {
    test(s"only equal scans share an exchange, with AQE $adaptive") {
      val versions = createAs("SELECT id % 3 AS k, id FROM range(9)")()
      val first = iceberg(versions).currentSnapshot.snapshotId
      byJava(s"INSERT INTO $versions VALUES (1, 100)")
      def union(sources: String*) =
        sources.map(source => s"SELECT k, sum(id) FROM $source GROUP BY k").mkString(" UNION ALL ")
      withConf("spark.sql.adaptive.enabled" -> adaptive) {
        assertEquals(checkShape(union(s"$facts WHERE p = 1", s"$facts WHERE p = 2"))._2, 0)
        assertEquals(checkShape(union(s"$versions VERSION AS OF $first", versions))._2, 0)
        assertEquals(checkShape(union(s"$facts WHERE p = 1", s"$facts WHERE p = 1"))._2, 1)
      }
    }

    test(s"dynamic pruning reads the same files, with AQE $adaptive") {
      val dimension = createAs("SELECT int(id) AS p, string(id) AS name FROM range(0, 4, 1, 1)")()
      withConf("spark.sql.adaptive.enabled" -> adaptive) {
        assertEquals(
          checkShape(s"SELECT f.id FROM $facts f JOIN $dimension d ON f.p = d.p WHERE d.name = '2'")._3,
          2L)
      }
    }
  }

  test("filters whose hashes collide do not share an exchange") {
    val table = createAs("SELECT * FROM VALUES ('Aa', 1), ('BB', 2) AS t(p, n)", "PARTITIONED BY (p)")()
    val query = Seq("Aa", "BB")
      .map(p => s"SELECT n, count(*) FROM $table WHERE p = '$p' GROUP BY n")
      .mkString(" UNION ALL ")
    assertEquals(nativeRows(sql(query)), Seq("(1, 1)", "(2, 1)"))
  }

  test("a storage-partitioned join with repeated keys needs no shuffle") {
    val other = createAs("SELECT id, int(id % 3) AS p FROM range(9)", "PARTITIONED BY (p)")(
      "read.split.target-size" -> 1)
    byJava(s"INSERT INTO $other VALUES (50, 1)")
    withConf(
      "spark.sql.iceberg.planning.preserve-data-grouping" -> true,
      "spark.sql.sources.v2.bucketing.enabled" -> true,
      "spark.sql.sources.v2.bucketing.pushPartValues.enabled" -> true,
      "spark.sql.autoBroadcastJoinThreshold" -> -1
    ) {
      val query = s"SELECT f.id, o.id FROM $facts f JOIN $other o ON f.p = o.p"
      assertEquals(withConf("spark.icekeel.join.enabled" -> false)(checkShape(query))._1, 0)
      // A native join does not read the partition that the other side lacks.
      val tab = watch(nativeRows(sql(query)))
      assert(tab.has("IcekeelJoin") && !tab.has("Exchange"), tab.text)
      check(query)
    }
  }

  test("subqueries, cached tables and answers from metadata") {
    check(
      s"SELECT id FROM $facts WHERE k = (SELECT max(k) FROM $facts WHERE id % 2 = 0) AND id IN (SELECT id + 1 FROM $facts)")
    val cached = spark.table(facts).where("k = 3").cache()
    try assertEquals(nativeRows(cached), off(rowsOf(sql(s"SELECT * FROM $facts WHERE k + 0 = 3"))))
    finally cached.unpersist()
    assert(!explain(s"SELECT count(*) FROM $facts").contains("Icekeel"))
  }

  for (mode <- Seq("copy-on-write", "merge-on-read"); version <- Seq(2, 3))
    test(s"DELETE, UPDATE, MERGE and compaction in $mode, version $version") {
      val properties = Seq("delete", "update", "merge").map(operation => s"write.$operation.mode" -> mode) ++
        Seq("format-version" -> version, "write.parquet.row-group-size-bytes" -> 1000)
      val Seq(ours, java) = Seq.fill(2)(
        createAs("SELECT id, id DIV 1000 AS p, 'old' AS s FROM range(0, 3000, 1, 1)", "PARTITIONED BY (p)")(
          properties: _*)): @unchecked
      val statements = Seq[String => String](
        t => s"DELETE FROM $t WHERE id = 500 OR id = 2500",
        t => s"UPDATE $t SET s = 'updated' WHERE id IN (SELECT id FROM $facts WHERE k = 1)",
        t => s"""MERGE INTO $t t USING (SELECT id FROM range(2990, 3010)) n ON t.id = n.id
                |WHEN MATCHED AND n.id % 2 = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET s = 'merged'
                |WHEN NOT MATCHED THEN INSERT (id, p, s) VALUES (n.id, 3, 'new')""".stripMargin,
        t => s"CALL lake.system.rewrite_data_files(table => '$t', options => map('rewrite-all', 'true'))"
      )
      for (statement <- statements) {
        val tab = watch(sql(statement(ours)))
        assertNativeScans(tab)
        assertEquals(tab.fallbacks, Nil)
        byJava(statement(java))
        val columns = if (version == 3) "*, _last_updated_sequence_number" else "*"
        assertEquals(check(s"SELECT $columns FROM $ours"), off(rowsOf(sql(s"SELECT $columns FROM $java"))))
        assertEquals(
          (dataFiles(ours).size, deleteFiles(ours).size),
          (dataFiles(java).size, deleteFiles(java).size))
      }
    }

  test("a stream reads natively, restarts, and reports its progress") {
    val table = createAs("SELECT id, array(id) AS l FROM range(0, 30, 1, 3)")()
    def drain(checkpoint: String): (Seq[String], Seq[Long]) = {
      val rows = Seq.newBuilder[String]
      val query = spark.readStream
        .option("streaming-max-files-per-micro-batch", 2)
        .table(table)
        .where("id % 2 = 0")
        .writeStream
        .option("checkpointLocation", s"${Env.hdfs.uri}/checkpoints/$checkpoint")
        .trigger(Trigger.AvailableNow)
        .foreachBatch((batch: DataFrame, _: Long) => { rows ++= rowsOf(batch); () })
        .start()
      query.awaitTermination()
      (rows.result().sorted, query.recentProgress.toSeq.map(_.sources.head.numInputRows).filter(_ > 0))
    }
    val (ours, java) = (unique("c"), unique("c"))
    // Iceberg 1.10 takes all that is available as one micro-batch.
    val first = if (isIcebergBefore(11)) Seq(30L) else Seq(20L, 10L)
    for (inputRows <- Seq(first, Seq(1L))) {
      val expected = off(drain(java))
      assertEquals(expected._2, inputRows)
      assertNativeScans(watch(assertEquals(drain(ours), expected)))
      byJava(s"INSERT INTO $table VALUES (100, NULL)")
    }
  }
}
