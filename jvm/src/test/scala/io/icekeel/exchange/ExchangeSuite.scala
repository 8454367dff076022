package io.icekeel.exchange

import java.nio.charset.StandardCharsets.UTF_8

import scala.jdk.CollectionConverters._
import scala.util.Using

import io.icekeel.IcekeelException
import io.icekeel.memory.MemorySettings
import io.icekeel.support.{Data, Env, LayoutChecks, MemoryChecks}
import io.icekeel.verify.Tally
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.parquet.hadoop.ParquetFileReader
import org.apache.parquet.hadoop.util.HadoopInputFile
import org.apache.spark.SparkEnv

class ExchangeSuite extends LayoutChecks with MemoryChecks {
  private val Rows = 300000L
  private val Point = "if(id % 3 = 0, NULL, X'0101000000000000000000F03F0000000000000040')"

  private lazy val events = createAs(
    s"SELECT id, int(pmod(hash(id), 50)) AS k, concat('user-', pmod(hash(id, 1), 9000)) AS name, id % 7 AS small FROM range(0, $Rows, 1, 8)",
    catalog = "disk"
  )("read.split.target-size" -> 1000000)

  private def like(source: String, layout: String, properties: (String, Any)*): Twins =
    new Twins(createAs(s"SELECT * FROM $source LIMIT 0", layout, "disk")(properties: _*))

  private def insert(source: String)(table: String): String = s"INSERT INTO $table SELECT * FROM $source"

  /** Without collecting the rows. */
  private def insertBoth(twins: Twins, source: String) = {
    val tab = writeNatively(insert(source)(twins.ours))
    byJava(insert(source)(twins.java))
    assertEquals(checksum(twins.ours), checksum(source))
    tab
  }

  test("every type crosses a shuffle and a sort, natively and in the net") {
    val newer = (if (isSpark4) Seq("if(id % 4 = 0, NULL, parse_json(to_json(s))) AS v") else Nil) ++
      (if (spark.version >= "4.1" && !isIcebergBefore(12))
         Seq(
           "NULL AS unknown",
           s"named_struct('at', st_setsrid(st_geomfromwkb($Point), 3857)) AS shape",
           s"st_geogfromwkb($Point) AS place")
       else Nil)
    val all = createAs(
      s"SELECT ${("*" +: newer).mkString(", ")} FROM (${Data
          .primitives(2000)}) JOIN (${Data.Nested.replace("AS l,", "AS list,")}) USING (id)",
      catalog = "disk")("format-version" -> latestFormat)
    for (refusesOneIn <- Seq(0, 1, 5)) {
      val twins = like(all, "PARTITIONED BY (bucket(3, many))", "format-version" -> latestFormat)
      twins.alter("WRITE ORDERED BY few DESC, d38")
      val (_, tab) =
        withConf(Verified, MemorySettings.RefusesOneIn -> refusesOneIn)(inNet(sql(insert(all)(twins.ours))))
      byJava(insert(all)(twins.java))
      assertNative(tab, "Exchange", "Sort")
      assertEquals(tab.metric("tasks left to Spark at the memory cap") > 0, refusesOneIn > 0)
      assertSamePartitions(twins)
      assertFilesSorted(twins.ours)
    }
  }

  test("nested columns come back from a sort that spills") {
    val source = createAs(
      s"SELECT n, t.* FROM (${Data.Nested}) t CROSS JOIN range(0, 60, 1, 1) AS r(n)",
      catalog = "disk")()
    val table = createAs(s"SELECT * FROM $source LIMIT 0", catalog = "disk")()
    orderBy(table, "LOCALLY ORDERED BY s.b DESC, n")
    val tab = capped(64 * MiB)(withConf(Verified)(writeNatively(insert(source)(table))))
    assertNative(tab, "Sort")
    assert(tab.metric("spill size") > 0)
    assertEquals(
      checksum(s"(SELECT to_json(struct(*)) FROM $table)"),
      checksum(s"(SELECT to_json(struct(*)) FROM $source)"))
    assertFilesSorted(table)
  }

  test("a shuffle that Spark would checksum or push stays with Spark") {
    val table = createAs(s"SELECT * FROM $events LIMIT 0", "PARTITIONED BY (k)", "disk")()
    val setting = "spark.sql.shuffle.orderIndependentChecksum.enabled"
    assertMentions(
      withConf(setting -> true)(explain(insert(events)(table))),
      s"shuffle exchange: $setting is true")
    val (conf, push) = (SparkEnv.get.conf, "spark.shuffle.push.enabled")
    conf.set(push, "true")
    try assertMentions(explain(insert(events)(table)), s"shuffle exchange: $push is true")
    finally conf.remove(push)
  }

  test("the casts and null checks of an INSERT are native, and fail as Spark's do") {
    val source = createAs(
      "SELECT id, int(id) AS i, if(id = 5, NULL, array(id)) AS l, if(id = 6, NULL, id) AS n FROM range(0, 9, 1, 1)")()
    val twins = new Twins(create("id int, i decimal(12, 2), l array<bigint> NOT NULL, n bigint NOT NULL")())
    val tab =
      withConf(Verified)(twins.both(table => s"INSERT INTO $table SELECT * FROM $source WHERE id < 5"))
    assert(tab.has("IcekeelProject[") && tab.has("IcekeelBatchHandoff") && !tab.has("IcekeelKept"), tab.text)
    for (query <- Seq(
        s"* FROM $source WHERE id = 5",
        s"* FROM $source WHERE id = 6",
        s"id * 4000000000, i, l, n FROM $source WHERE id = 1")) {
      def cause(table: String): String = failureOf(sql(s"INSERT INTO $table SELECT $query")).last.getMessage
      assertEquals(cause(twins.ours), off(cause(twins.java)))
    }
    assertSameTables(twins.ours, twins.java)
  }

  test("range bounds come from the key columns alone, and the shuffle's figures count rows") {
    // A small file is fetched whole, whichever columns are read.
    val large =
      createAs(s"SELECT /*+ COALESCE(2) */ *, md5(name || id) AS text FROM $events", catalog = "disk")()
    val twins = like(large, "")
    twins.alter("WRITE ORDERED BY small")
    val whole = watch(spark.table(large).write.format("noop").mode("overwrite").save()).bytesRead
    val tab = insertBoth(twins, s"(SELECT * FROM $large WHERE small < 9)")
    assertNative(tab, "Exchange", "Sort")
    assert(tab.bytesRead > whole && tab.bytesRead < whole * 1.3, s"${tab.bytesRead} bytes against $whole")
    val counts = Seq(
      "shuffle records written",
      "records read",
      "internal.metrics.shuffle.write.recordsWritten",
      "internal.metrics.shuffle.read.recordsRead")
    assertEquals(counts.map(tab.metric), counts.map(_ => Rows))
    assertFilesSorted(twins.ours)
  }

  test("AQE joins and splits partitions into about as many files as Java writes") {
    val hot = s"(SELECT id, if(id % 10 < 9, 0, 1) AS k, name, small FROM $events)"
    for ((source, layout, order) <- Seq(
        (events, "", "ORDERED BY name"),
        (hot, "PARTITIONED BY (k)", "DISTRIBUTED BY PARTITION"))) {
      val twins = like(source, layout)
      twins.alter(s"WRITE $order")
      val tab = withConf(
        "spark.sql.shuffle.partitions" -> 200,
        "spark.sql.adaptive.coalescePartitions.minPartitionSize" -> 1,
        "spark.sql.iceberg.advisory-partition-size" -> (if (source == hot) 1500000 else 600000)
      )(insertBoth(twins, source))
      assertNative(tab, "Exchange")
      assert(tab.has(if (source == hot) "skewed" else "coalesced"), tab.text)
      val (ours, java) = (dataFiles(twins.ours).size, dataFiles(twins.java).size)
      assert(java > 3 && (ours - java).abs <= java / 4, s"$ours files against $java")
      assertNoLarger(twins.ours, twins.java)
    }
  }

  test("it holds at 10,000 partitions") {
    val twins = like(events, "")
    twins.alter("WRITE ORDERED BY name, id")
    assertNative(
      withConf("spark.sql.shuffle.partitions" -> 10000)(insertBoth(twins, events)),
      "Exchange",
      "Sort")
    assertFilesSorted(twins.ours)
    assertNoLarger(twins.ours, twins.java)
  }

  test("a sort of ten times the share spills, and stays under the cap") {
    val source = createAs(
      "SELECT id, repeat(md5(string(id)), 8) AS text FROM range(0, 900000, 1, 2)",
      catalog = "disk")()
    val table = createAs(s"SELECT * FROM $source LIMIT 0", catalog = "disk")()
    val tab = capped(48 * MiB)(
      writeNatively(s"INSERT INTO $table SELECT /*+ REPARTITION(1) */ * FROM $source SORT BY text"))
    assertNative(tab, "Exchange", "Sort")
    assert(tab.metric("spill size") > 240 * MiB, tab.metrics)
    assertEquals(checksum(table), checksum(source))
    val texts = off(spark.table(table).selectExpr("left(text, 32)", "_pos").collect())
      .sortBy(_.getLong(1))
      .map(_.getString(0))
    assert(texts.sameElements(texts.sorted))
  }

  test("one task's rows reach one partition with no shuffle") {
    for (isOneTask <- Seq(true, false)) {
      val splitBytes = if (isOneTask) 1L << 30 else 100000L
      val source = createAs(s"SELECT * FROM $events WHERE id % 4 = 0", catalog = "disk")(
        "read.split.target-size" -> splitBytes,
        "read.split.adaptive-size.enabled" -> false)
      for (isAdaptive <- Seq(true, false)) {
        val twins = like(source, "")
        val tab = withConf("spark.sql.adaptive.enabled" -> isAdaptive, Verified)(writeBoth(twins)(table =>
          s"INSERT INTO $table SELECT /*+ REPARTITION(1) */ id, k, name, small + 1 FROM $source SORT BY name, id"))
        assertNative(tab, "Exchange", "Sort")
        assertEquals(tab.has("within one task"), isOneTask, tab.text)
        assertEquals(tab.metrics.contains("shuffle bytes written"), !isOneTask, tab.metrics)
        assertEquals((dataFiles(twins.ours).size, rowsInOrder(twins.ours)), (1, rowsInOrder(twins.java)))
      }
    }
  }

  test("a stream is shuffled natively, and counts its rows") {
    val twins = like(events, "PARTITIONED BY (k)")
    val tab = watch {
      val stream = spark.readStream
        .table(events)
        .writeStream
        .option("checkpointLocation", s"file:${Env.scratch()}")
        .toTable(twins.ours)
      stream.processAllAvailable()
      assertEquals(stream.recentProgress.map(_.sink.numOutputRows.max(0)).sum, Rows)
      stream.stop()
    }
    assertNative(tab, "Exchange", "BatchHandoff")
    assertEquals(checksum(twins.ours), checksum(events))
    assertEquals(dataFiles(twins.ours).size, 50)
  }

  test("a join that AQE plans again still feeds a native shuffle") {
    val source =
      s"(SELECT a.* FROM $events a JOIN (SELECT DISTINCT name FROM $events WHERE hash(id) % 99 = 0) b USING (name))"
    val twins = like(source, "PARTITIONED BY (small)")
    val tab = withConf(
      "spark.sql.autoBroadcastJoinThreshold" -> -1,
      "spark.sql.adaptive.autoBroadcastJoinThreshold" -> "10m")(insertBoth(twins, source))
    assert(tab.has("IcekeelExchange") && tab.has("Inner, broadcast"), tab.text)
    assert(!tab.nodes.exists(_.matches("Exchange .*REBALANCE.*")), tab.text)
  }

  test("a sorted file's page index has a boundary order and short bounds") {
    val table = createAs("SELECT '' AS up, 0L AS down, 0 AS mixed LIMIT 0", catalog = "disk")(
      "write.parquet.page-row-limit" -> 100)
    orderBy(table, "LOCALLY ORDERED BY up")
    writeNatively(
      s"INSERT INTO $table SELECT concat(lpad(id, 5, '0'), repeat('雪', 300)), -id, hash(id) FROM range(0, 2000, 1, 1)")
    val file = HadoopInputFile.fromPath(new Path(dataFiles(table).head.location), new Configuration)
    val indexes = Using.resource(ParquetFileReader.open(file))(reader =>
      reader.getRowGroups.get(0).getColumns.asScala.toList.map(reader.readColumnIndex))
    assertEquals(indexes.map(_.getBoundaryOrder.name), List("ASCENDING", "DESCENDING", "UNORDERED"))
    val bounds = Seq(indexes.head.getMinValues, indexes.head.getMaxValues).map(pages =>
      UTF_8.decode(pages.get(0)).toString)
    assertEquals(bounds, Seq("00000" + "雪" * 19, "00099" + "雪" * 18 + ('雪' + 1).toChar))
    assertEquals(check(s"SELECT down FROM $table WHERE up = concat('00099', repeat('雪', 300))"), Seq("(-99)"))
  }

  test("a tally tells a lost row from a changed one") {
    def message(gave: Tally): String =
      intercept[IcekeelException](gave.verify(Tally(2, 7), "a sort")).getMessage
    assertMentions(message(Tally(1, 7)), "a sort", "took 2 rows and gave 1")
    assertMentions(message(Tally(2, 8)), "changed a value")
  }
}
