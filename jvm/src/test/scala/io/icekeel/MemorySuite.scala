package io.icekeel

import io.icekeel.bridge.Native
import io.icekeel.dev.DeleteFiles
import io.icekeel.support.{Data, SqlSuite}

class MemorySuite extends SqlSuite {
  private val MiB = 1L << 20

  /** Two files of 20 MB that do not compress, with deletes of both kinds. */
  private lazy val large: String = {
    val table = createAs("SELECT id, unhex(sha2(string(id), 512)) AS b FROM range(0, 600000, 1, 2)")(
      "write.delete.mode" -> "merge-on-read")
    byJava(s"DELETE FROM $table WHERE id % 3 = 0")
    iceberg(table).newRowDelta
      .addDeletes(DeleteFiles.equality(iceberg(table), Seq("id"), (0L until 100000L).map(n => Seq(n * 5))))
      .commit()
    table
  }

  /** What stays for good is the runtime and a client for each cluster. */
  private def settled(): Long = {
    Thread.sleep(6500)
    Native.bytesInUse
  }

  private def peakOf(body: => Any): Long = {
    val before = Native.bytesInUse
    Native.takePeakBytes()
    body
    Native.takePeakBytes() - before
  }

  test("nothing stays allocated after success, failure, LIMIT and cancellation") {
    val target = create("id bigint, b binary")()
    writeNatively(s"INSERT INTO $target SELECT * FROM $large LIMIT 10")
    val baseline = settled()
    val slow = "reflect('java.lang.Thread', 'sleep', if(id % 100 = 1, 20L, 0L)) IS NOT NULL"
    def isBusy = Native.bytesInUse > baseline + 8 * MiB
    val failing = "if(id % 300000 = 200002, raise_error('stop'), id)"
    val endings = Seq[(String, () => Any)](
      "a scan" -> (() => check(s"SELECT sum(hash(*)) FROM $large")),
      "a LIMIT" -> (() => assertEquals(nativeRows(sql(s"SELECT * FROM $large LIMIT 3")).size, 3)),
      "a failed scan" -> (() => failureOf(sql(s"SELECT max($failing), max(b) FROM $large").collect())),
      "a cancelled scan" -> (() => cancel(sql(s"SELECT max(b) FROM $large WHERE $slow").collect())(isBusy)),
      "a write" -> (() => writeNatively(s"INSERT INTO $target SELECT * FROM $large")),
      "a failed write" -> (() => failureOf(sql(s"INSERT INTO $target SELECT $failing, b FROM $large"))),
      "a cancelled write" -> (() =>
        cancel(sql(s"INSERT INTO $target SELECT * FROM $large WHERE $slow"))(isBusy))
    )
    for ((ending, run) <- endings) {
      assert(peakOf(run()) > 4 * MiB, ending)
      eventually(s"${Native.bytesInUse - baseline} bytes stay after $ending")(
        Native.bytesInUse < baseline + MiB / 8)
    }
  }

  test("a scan's memory does not follow its file") {
    val table = createAs("SELECT unhex(sha2(string(id), 512)) AS b FROM range(0, 1500000, 1, 1)")()
    assertEquals(Data.footer(dataFiles(table).head.location).getBlocks.size, 1)
    val peak =
      withConf("spark.icekeel.scan.prefetchBytes" -> "2m")(peakOf(check(s"SELECT sum(hash(b)) FROM $table")))
    assert(dataFiles(table).head.fileSizeInBytes > 90 * MiB && peak < 12 * MiB, peak)
  }

  test("600 values of 4 MB in one row group") {
    val values = "SELECT id, concat(id, repeat('0123456789abcdef', 262144)) AS s FROM range(0, 600, 1, 1)"
    val table = create("id bigint, s string")()
    assert(peakOf(writeNatively(s"INSERT INTO $table $values")) < 64 * MiB)
    assertEquals(Data.footer(dataFiles(table).head.location).getBlocks.size, 1)
    val summary = "SELECT count(*), sum(crc32(s)) FROM"
    assert(
      peakOf(
        assertEquals(nativeRows(sql(s"$summary $table")), rowsOf(sql(s"$summary ($values)")))) < 64 * MiB)
  }

  test("batches stay bounded where a few rows are far above the average") {
    val size = "if(id BETWEEN 50000 AND 50400, 20000, 0)"
    val query =
      s"SELECT id, concat(id, repeat('0123456789', $size)) AS s, array_repeat(id, $size) AS l FROM range(0, 100000, 1, 1)"
    val table = createAs(query)(
      "write.parquet.row-group-check-min-record-count" -> 1,
      "write.parquet.page-row-limit" -> 4,
      "parquet.enable.dictionary" -> false)
    for (column <- Seq("s", "l")) {
      val summary = s"SELECT count(*), sum(hash(id, _pos, $column)) FROM $table"
      assert(withConf("spark.icekeel.scan.batchBytes" -> "1g")(peakOf(check(summary))) > 60 * MiB)
      val peak = withConf("spark.icekeel.scan.batchBytes" -> "4m")(peakOf(check(summary)))
      assert(peak < 20 * MiB, s"$column took $peak")
    }
  }

  test("one task writes a wide table into 2,000 partitions within its bound") {
    val columns = (1 to 30).map(n => s"xxhash64(id, $n) AS c$n").mkString(", ")
    val query = s"SELECT id % 2000 AS p, $columns FROM range(0, 400000, 1, 1)"
    val table = unique("disk.db.t")
    val statement = s"CREATE TABLE $table USING iceberg PARTITIONED BY (p) ${tableProperties(
        Seq("write.distribution-mode" -> "none", "write.spark.fanout.enabled" -> true))} AS $query"
    val peak = withConf("spark.icekeel.write.memoryBytes" -> "96m")(peakOf(writeNatively(statement)))
    assert(peak < 110 * MiB, peak)
    assertEquals(check(s"SELECT sum(hash(*)) FROM $table"), rowsOf(sql(s"SELECT sum(hash(*)) FROM ($query)")))
  }
}
