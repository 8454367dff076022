package io.icekeel.rollout

import io.icekeel.dev.SqlTab
import io.icekeel.read.ScanMetrics
import io.icekeel.support.{Data, Env}
import io.icekeel.write.WriteMetrics

/** The switches of a staged roll-out, and what an operator sees of it. */
class RolloutSuite extends ReportChecks {
  private val strict = "spark.icekeel.strict" -> true

  test("the table property icekeel.enabled keeps one table on Java, even in strict mode") {
    val (kept, other) = (
      createAs("SELECT id FROM range(9)")("icekeel.enabled" -> "False"),
      createAs("SELECT id FROM range(5)")())
    withConf(strict) {
      assertMentions(checkDeclined("table-disabled")(s"SELECT * FROM $kept"), "icekeel.enabled is 'False'")
      assertEquals(
        reported(sql(s"INSERT INTO $kept TABLE $other")),
        Map("native" -> ((1, 0)), "fell back" -> ((0, 1)), s"table-disabled, $kept" -> ((0, 1))))
    }
    assert(dataFiles(kept).forall(file => Data.writerOf(file.location) == "parquet-mr"))
    byJava(s"ALTER TABLE $kept SET TBLPROPERTIES ('icekeel.enabled'='true')")
    assertEquals(check(s"SELECT * FROM $kept").size, 14)
  }

  test("a running stream ignores SET, and follows the property of its tables") {
    val (source, copy) = (createAs("SELECT id FROM range(0, 9, 1, 1)")(), create("id bigint")())
    val checkpoint = s"${Env.hdfs.uri}/checkpoints/${unique("c")}"
    val stream =
      spark.readStream.table(source).writeStream.option("checkpointLocation", checkpoint).toTable(copy)
    def nextBatch(): SqlTab = {
      val tab = watch {
        byJava(s"INSERT INTO $source VALUES (9)")
        stream.processAllAvailable()
      }
      sql(s"REFRESH TABLE $copy")
      tab
    }
    try {
      stream.processAllAvailable()
      assertMentions(off(nextBatch()).text, "IcekeelScan", "IcekeelWrite")
      for (table <- Seq(source, copy))
        byJava(s"ALTER TABLE $table SET TBLPROPERTIES ('icekeel.enabled'='false')")
      // Iceberg loads the sink's table anew only as it commits.
      nextBatch()
      val tab = nextBatch()
      assert(tab.has("table-disabled") && !tab.has("IcekeelScan") && !tab.has("IcekeelWrite"), tab.text)
    } finally stream.stop()
    assertEquals(off(rowsOf(spark.table(copy))), off(rowsOf(spark.table(source))))
  }

  test("the SQL tab has our metrics, and Spark's input and output figures stay right") {
    val source = createAs("SELECT id, md5(string(id)) AS s FROM range(0, 400000, 1, 1)")(
      "write.delete.mode" -> "merge-on-read")
    byJava(s"DELETE FROM $source WHERE id % 10 = 0")
    val copy = create("id bigint, s string")()
    val tab = writeNatively(s"INSERT INTO $copy TABLE $source")
    def task(name: String) = tab.metric("internal.metrics." + name)
    val (read, written) =
      (tab.metric("bytes read by the direct route"), dataFiles(copy).map(_.fileSizeInBytes).sum)
    assertEquals(tab.metric("number of row deletes applied"), 40000L)
    assertEquals((task("input.recordsRead"), task("output.recordsWritten")), (360000L, 360000L))
    assertEquals(
      (task("output.bytesWritten"), tab.metric("bytes written by the direct route")),
      (written, written))
    assert(
      read >= dataFiles(source).head.fileSizeInBytes && tab.bytesRead >= read && tab.bytesRead < read * 1.1,
      tab.metrics)
    val times =
      Seq("waiting for reads", "decoding natively", "encoding natively", "waiting for writes").map(what =>
        tab.metric(s"time $what"))
    assert(times.forall(_ > 0) && times.sum <= task("executorRunTime"), tab.metrics)
    assert(
      Seq("reading", "writing").forall(what => tab.metric(s"peak native memory while $what") > (1 << 20)),
      tab.metrics)
    // Each of the two columns has 20 pages.
    assertEquals(tab.metric("pages skipped natively"), 0L)
    assertEquals(
      watch(check(s"SELECT * FROM $source WHERE id = 12345")).metric("pages skipped natively"),
      38L)
  }

  test("sizes and times are shown with units, and with their spread over tasks") {
    val metrics =
      (ScanMetrics.declared ++ WriteMetrics.declared).map(metric => (metric.description, metric)).toMap
    def shown(name: String, ofTasks: Long*) = metrics(name).aggregateTaskMetrics(ofTasks.toArray)
    assertEquals(
      shown("bytes read by the direct route", 3L << 20, 1L << 30, 100),
      "total (min, med, max)\n1027.0 MiB (100.0 B, 3.0 MiB, 1024.0 MiB)")
    assertEquals(
      shown("time encoding natively", 20, 1500),
      "total (min, med, max)\n1.5 s (20 ms, 1.5 s, 1.5 s)")
    assertEquals(
      shown("peak native memory while reading", 4096, 8192),
      "(min, med, max)\n(4.0 KiB, 8.0 KiB, 8.0 KiB)")
    assertEquals(shown("bytes written by the bridge", 4096), "4.0 KiB")
    for (name <- metrics.keys if name.matches("(bytes|time|peak|memory) .*"))
      assert(shown(name, 1).matches("1(.0 B| ms)"), name)
  }
}
