package io.icekeel.rollout

import java.io.File
import java.net.URI

import scala.jdk.CollectionConverters._

import com.fasterxml.jackson.databind.ObjectMapper
import io.icekeel.gate.{Fallback, Reason}
import io.icekeel.report.{Outcome, Report}
import io.icekeel.support.{Env, Jobs}
import org.apache.spark.sql.streaming.Trigger

/** It has a Spark of its own, with a UI, so its report starts empty. */
class ReportSuite extends ReportChecks {
  override def beforeAll(): Unit = Env.useUi(true)

  override def afterAll(): Unit = Env.useUi(false)

  private def rows(count: Int) = s"SELECT id, md5(string(id)) AS s FROM range(0, $count, 1, 1)"

  private def sizeOf(table: String): Long = dataFiles(table).map(_.fileSizeInBytes).sum

  private def bytesByRoute(table: String): Seq[Long] =
    Seq("direct", "bridge", "java").map(figuresOf(table).get(_).get("bytes").asLong)

  test("the changes are in the order of the bytes that they would move, and one can serve several tables") {
    val avro = Seq(20000, 30000).map(count => createAs(rows(count))("write.format.default" -> "avro"))
    val (kept, native) = (createAs(rows(5000))("icekeel.enabled" -> "false"), createAs(rows(9000))())
    avro.foreach(table => checkDeclined("file-format")(s"SELECT * FROM $table"))
    checkDeclined("table-disabled")(s"SELECT * FROM $kept")
    withConf("spark.icekeel.explainOnly" -> true)(sql(s"SELECT * FROM $native").collect())
    val advice = reportAsJson.get("advice").asScala.toSeq
    assertEquals(
      advice.map(change => (change.get("cause").asText, change.get("tables").asScala.map(_.asText).toSeq)),
      Seq(("file-format", avro.reverse), ("dry run", Seq(native)), ("table-disabled", Seq(kept)))
    )
    for ((change, size) <- advice.zip(Seq(avro.map(sizeOf).sum, sizeOf(native), sizeOf(kept))))
      assertEqualsDouble(change.get("bytes").asDouble / size, 1, 0.1)
    assertMentions(
      report,
      s" of ${avro.reverse.mkString(", ")} (file-format): there are avro data files to read, so set write.format.default",
      s" of $native (dry run): nothing else stands in the way, so unset spark.icekeel.explainOnly"
    )
  }

  test("each table has its bytes and task time by route, its verified tasks and its uses of the net") {
    val (source, copy) = (createAs(rows(50000))(), create("id bigint, s string")())
    val direct = writeNatively(s"INSERT INTO $copy TABLE $source").metric("bytes read by the direct route")
    assertEquals((bytesByRoute(source), bytesByRoute(copy)), (Seq(direct, 0L, 0L), Seq(sizeOf(copy), 0L, 0L)))
    val bridged = withConf("spark.icekeel.storage.route" -> "bridge", "spark.icekeel.verify.fraction" -> 1)(
      watch(sql(s"SELECT * FROM $source").collect()).bytesBridged)
    assertEquals(bytesByRoute(source), Seq(direct, bridged, 0L))
    val figures = figuresOf(source)
    assertEquals(
      Seq("direct", "bridge", "java").map(figures.get(_).get("taskMillis").asLong > 0),
      Seq(true, true, false))
    assertEquals(Seq("tasksVerified", "differences", "netUses").map(figures.get(_).asInt), Seq(1, 0, 0))
    assertMentions(report, s"    $source: direct ", "java 0.0 B in 0 ms; verified=1 differences=0 net=0")

    val byJava = create("id bigint, s string")("write.parquet.page-version" -> "v2")
    assertFallback("write-property")(sql(s"INSERT INTO $byJava ${rows(1000)}"))
    assertEquals(bytesByRoute(byJava), Seq(0L, 0L, sizeOf(byJava)))

    val long = create("s string")()
    inNet(
      withConf("spark.icekeel.memory.limit" -> "16m")(
        sql(s"INSERT INTO $long SELECT repeat(string(id), 20000000) FROM range(1)")))
    assertEquals((bytesByRoute(long), figuresOf(long).get("netUses").asInt), (Seq(0L, 0L, sizeOf(long)), 1))
    assertMentions(
      report,
      s" of $long (memory): tasks reached the cap on native memory; it stays native with ")
  }

  test("metadata tables take one line") {
    val tables = Seq.fill(2)(createAs("SELECT 1 AS id")())
    assertEquals(
      reported(for (table <- tables; part <- Seq("files", "snapshots")) sql(s"TABLE $table.$part").collect()),
      Map("metadata tables, which need no change" -> ((4, 0))))
    assert(!tables.exists(report.contains(_)), report)
  }

  test("the report counts what ran, once, and not what was only planned") {
    val table = createAs("SELECT id, id % 3 AS k FROM range(50)")()
    val join = s"SELECT a.k, count(*) FROM $table a JOIN $table b ON a.id = b.k GROUP BY 1"
    assertEquals(reported(explain(s"INSERT INTO $table $join")), Map.empty[String, (Int, Int)])
    assertEquals(reported(off(sql(join).collect())), Map.empty[String, (Int, Int)])
    assertEquals(
      reported(sql(s"CREATE TABLE ${unique("lake.db.t")} USING iceberg AS $join")),
      Map("native" -> ((2, 1))))
    val stream = spark.readStream
      .table(table)
      .writeStream
      .trigger(Trigger.AvailableNow)
      .option("checkpointLocation", s"${Env.hdfs.uri}/checkpoints/${unique("c")}")
    assertEquals(
      reported(stream.toTable(create("id bigint, k bigint")()).awaitTermination()),
      Map("native" -> ((1, 1))))
    assertMentions(failureOf(sql("SELECT icekeel_report(1)")).mkString, "takes no argument, or 'json'")
  }

  test("the report is bounded, and a table's name cannot add a line or show a password") {
    val report = new Report
    val names = "s3a://key:hunter2@bucket/t\n  native: 9" +: (1 to 1500).map("t" + _)
    for (name <- names)
      report.record(
        new Outcome(
          report,
          Outcome.Scan,
          name,
          new Outcome.FellBack(Fallback(name, Seq(Reason("file-format", ""))))))
    assertEquals(report.text.split("\n").length, 4 + 1001)
    assertMentions(
      report.text,
      "fell back: scans=1501 ",
      "(other tables): scans=501 ",
      "s3a://key:***@bucket/t   native: 9: scans=1 ")
  }

  test("a browser shows the tab, in which names and reasons stay text") {
    val browser = sys.env("PATH").split(':').map(new File(_, "chromium")).find(_.canExecute)
    assume(browser.nonEmpty, "it needs chromium on the PATH")
    def page(path: String): String = {
      val quiet =
        Seq("gpu", "quic", "background-networking", "component-update", "sync").map("--disable-" + _)
      val asRoot = Seq("--no-sandbox").filter(_ => System.getProperty("user.name") == "root")
      val options = Seq("--headless", "--no-first-run", s"--user-data-dir=${Env.scratch()}", "--dump-dom")
      Jobs.outputOf(new ProcessBuilder((browser.get.toString +: (quiet ++ asRoot ++ options) :+ path).asJava))
    }
    val (ui, markup) = (spark.sparkContext.uiWebUrl.get, "<img src=x onerror=alert(1)>")
    val table = s"lake.db.`$markup`"
    byJava(
      s"CREATE TABLE $table USING iceberg TBLPROPERTIES ('icekeel.enabled'='<i>&amp;') AS ${rows(100000)}")
    checkDeclined("table-disabled")(s"SELECT count(s), max(hash(s)) FROM $table")
    val shown = page(s"$ui/icekeel/")
    assertMentions(
      shown,
      """href="/icekeel/">Icekeel</a>""",
      ">lake.db.&lt;img src=x onerror=alert(1)&gt;</td>",
      "icekeel.enabled is '&lt;i&gt;&amp;amp;', so unset it")
    assert(!shown.contains("<img src=\"x\"") && !shown.contains("<i>"), shown)
    assertEquals(new ObjectMapper().readTree(URI.create(s"$ui/icekeel/json").toURL.openStream), reportAsJson)
  }
}
