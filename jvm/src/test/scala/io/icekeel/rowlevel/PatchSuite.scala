package io.icekeel.rowlevel

import scala.collection.compat._
import scala.jdk.CollectionConverters._

import io.icekeel.dev.SqlTab
import io.icekeel.support.{Data, Env}
import org.apache.spark.sql.functions.col
import org.apache.spark.sql.types.MetadataBuilder

/** An UPDATE that copies the chunks of the columns that it does not assign. */
class PatchSuite extends ChangeChecks {
  private val Update = (table: String) => s"UPDATE $table SET id = id + 700000 WHERE id % 7 = 0"

  /** Files of a few kilobytes and more are then patched, and none is divided. */
  private def patching[T](body: => T): T = withConf(Advised -> 2000000)(body)

  private def patched(tab: SqlTab): Long = tab.metric("files written with copied chunks")

  /** The bytes of each chunk of the table's one file, by column. */
  private def chunks(table: String): Map[String, Seq[Seq[Byte]]] = {
    val location = dataFiles(table).head.location
    val bytes = Data.bytesOf(iceberg(table), location)
    Data
      .footer(location)
      .getBlocks
      .asScala
      .toSeq
      .flatMap(_.getColumns.asScala)
      .groupMap(_.getPath.toDotString)(chunk =>
        bytes.slice(chunk.getStartingPos.toInt, (chunk.getStartingPos + chunk.getTotalSize).toInt).toSeq)
  }

  for ((name, rows) <- Seq("flat" -> Data.primitives(3000), "nested" -> Data.Nested); version <- Seq(2, 3))
    test(s"$name columns keep their bytes, and get Java's metrics, in version $version") {
      val sizes = Seq("write.parquet.row-group-size-bytes" -> 60000, "write.parquet.page-row-limit" -> 100)
      val twins = new Twins(createAs(rows)(sizes :+ ("format-version" -> version): _*))
      val before = chunks(twins.ours)
      // The second copies from a file of ours.
      for (settings <- Seq(Nil, Seq(Verified)))
        assertEquals(patched(withConf(settings: _*)(patching(twins.both(Update)))), 1L)
      val same = chunks(twins.ours).filter { case (column, bytes) =>
        before.get(column).contains(bytes)
      }.keySet
      val expected =
        if (name == "flat") Set("i", "d38", "ts", "few", "many", "bin", "nothing") else Set("m.key_value.key")
      assert(expected.subsetOf(same) && !same("id"), same)
      if (name == "flat") {
        assert(before("id").size > 1)
        assert(
          watch(check(s"SELECT * FROM ${twins.ours} WHERE day = DATE '1966-01-01'"))
            .metric("pages skipped natively") > 0)
      }
    }

  test("each piece of a large file is patched, in its partition and the table's order") {
    val twins = new Twins({
      val table = createAs(
        "SELECT id, int(id % 2) AS p, sha2(string(id), 512) AS s FROM range(0)",
        "PARTITIONED BY (p)")("write.parquet.row-group-size-bytes" -> 200000)
      orderBy(table, "DISTRIBUTED BY PARTITION LOCALLY ORDERED BY s")
      byJava(s"INSERT INTO $table SELECT id, int(id % 2), sha2(string(id), 512) FROM range(50000)")
      table
    })
    val large = dataFiles(twins.ours).count(_.fileSizeInBytes > 1500000)
    val tab = patching(rewriteBoth(twins)(Update))
    // Iceberg 1.10 does not record a file's order.
    assert(
      large > 0 && (if (isIcebergBefore(11)) patched(tab) == 0 else patched(tab) >= 2 * large),
      (large, patched(tab)))
    assertFilesSorted(twins.ours)
  }

  test("a file whose chunks are not as the writer's would be is encoded anew") {
    val rows =
      "SELECT id, int(id) AS n, cast(id AS decimal(9, 2)) AS d, md5(string(id)) AS s FROM range(0, 5000, 1, 1)"
    def patchedAfter(properties: (String, Any)*)(changes: String*): Long = {
      val twins = new Twins(createAs(rows, catalog = "disk")(properties: _*))
      changes.foreach(twins.alter)
      patched(patching(twins.both(Update)))
    }
    assertEquals(patchedAfter()("RENAME COLUMN s TO text", "ALTER COLUMN d FIRST", "DROP COLUMN n"), 1L)
    assertEquals(
      patchedAfter()("SET TBLPROPERTIES ('write.parquet.bloom-filter-enabled.column.s'='true')"),
      1L)
    val changes = Seq(
      "ALTER COLUMN n TYPE bigint",
      "ALTER COLUMN d TYPE decimal(10, 2)",
      "ADD COLUMN later int",
      "SET TBLPROPERTIES ('write.parquet.compression-codec'='snappy')",
      "WRITE ORDERED BY s"
    )
    for (change <- changes) assertEquals(patchedAfter()(change), 0L, change)
    val statistics = "write.parquet.stats-enabled.column.s"
    assertEquals(patchedAfter(statistics -> false)(s"UNSET TBLPROPERTIES ('$statistics')"), 0L)
  }

  test("pages of version 2, or with no checksums, are encoded anew") {
    val table = createAs("SELECT id, md5(string(id)) AS s FROM range(0, 5000, 1, 1)", catalog = "disk")()
    val ids = Seq("id" -> 1L, "s" -> 2L).map { case (name, id) =>
      col(name).as(name, new MetadataBuilder().putLong("parquet.field.id", id).build())
    }
    val options = Seq(
      Map.empty[String, String],
      Map("parquet.writer.version" -> "v2"),
      Map("parquet.page.write-checksum.enabled" -> "false"))
    val counts = options.map { settings =>
      val folder = Env.scratch().resolve("files")
      off(
        spark
          .table(table)
          .select(ids: _*)
          .write
          .options(settings)
          .option("compression", "zstd")
          .parquet(s"file:$folder"))
      val twins = new Twins({
        val imported = createAs(s"SELECT * FROM $table WHERE false", catalog = "disk")(
          "read.parquet.vectorization.enabled" -> false)
        Data.register(
          iceberg(imported),
          s"file:${folder.toFile.listFiles.find(_.getName.endsWith(".parquet")).get}",
          5000)
        imported
      })
      patched(patching(twins.both(Update)))
    }
    assertEquals(counts, Seq(1L, 0L, 0L))
  }

  test("a chunk that is larger than the task's memory is copied through local disk") {
    val twins = new Twins(
      createAs(
        "SELECT id, unhex(sha2(string(id), 512)) AS b FROM range(0, 500000, 1, 1)",
        catalog = "disk")())
    val tab = withConf("spark.icekeel.memory.limit" -> "32m")(writeNatively(Update(twins.ours)))
    byJava(Update(twins.java))
    val totals = Seq(twins.ours, twins.java).map(table =>
      off(rowsOf(sql(s"SELECT count(*), sum(hash(id, b, _pos)) FROM $table"))))
    assertEquals((patched(tab), totals.head), (1L, totals.last))
  }

  test("a damaged page is not copied") {
    val table = createAs("SELECT id, md5(string(id)) AS s FROM range(0, 5000, 1, 1)")()
    val location = dataFiles(table).head.location
    val bytes = Data.bytesOf(iceberg(table), location)
    val place = Data.footer(location).getBlocks.get(0).getColumns.get(1).getStartingPos.toInt + 1000
    Data.overwrite(iceberg(table), location, bytes.updated(place, (bytes(place) ^ 1).toByte))
    assertMentions(failureOf(patching(sql(Update(table)))).mkString, "CRC")
    assertEquals((dataFiles(table).map(_.location), filesOnStorage(table)), (Seq(location), Seq(location)))
  }
}
