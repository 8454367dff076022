package io.icekeel.read

import java.math.BigDecimal
import java.time.LocalDate

import io.icekeel.dev.DeleteFiles
import io.icekeel.support.{Data, QuickDisk, SqlSuite}
import org.apache.iceberg.FileFormat

class DeletesSuite extends SqlSuite {
  private def mergeOnRead(version: Int): Seq[(String, Any)] =
    Seq(
      "format-version" -> version,
      "write.delete.mode" -> "merge-on-read",
      "write.delete.parquet.row-group-size-bytes" -> 600) ++ Data.SmallGroups

  private def deleteKeys(table: String, keys: String*)(rows: Seq[Any]*): Unit =
    iceberg(table).newRowDelta.addDeletes(DeleteFiles.equality(iceberg(table), keys, rows)).commit()

  private def ids(table: String): Seq[String] = check(s"SELECT id FROM $table")

  for ((kind, version, granularity) <- Seq(
      ("position deletes", 2, "file"),
      ("shared position deletes", 2, "partition"),
      ("deletion vectors", 3, "file")))
    test(s"$kind over many row groups, with small splits and pruning") {
      val query =
        "SELECT id, md5(string(id)) AS s, array(id, NULL) AS l, map(id, 'x') AS m FROM range(0, 6000, 1, 2)"
      val table = createAs(query)(mergeOnRead(version) :+ ("write.delete.granularity" -> granularity): _*)
      byJava(s"DELETE FROM $table WHERE id % 3 = 0", s"DELETE FROM $table WHERE id BETWEEN 1000 AND 1499")
      assertEquals(
        deleteFiles(table).map(_.format).toSet,
        Set(if (version == 3) FileFormat.valueOf("PUFFIN") else FileFormat.PARQUET))
      val live =
        (700 until 6000).filter(id => id % 3 != 0 && (id < 1000 || id > 1499)).map(id => s"($id)").sorted
      for (cache <- Seq("0", "1m")) withConf("spark.icekeel.scan.deleteCacheBytes" -> cache) {
        assertEquals(
          checkFrame(
            spark.read
              .option("split-size", 5000)
              .option("file-open-cost", 0)
              .table(table)
              .where("id >= 700")
              .select("id")),
          live)
      }
      check(s"SELECT *, _pos FROM $table")
      assertEquals(check(s"SELECT sum(1) FROM $table"), Seq("(3666)"))
      assertEquals(
        check(s"SELECT _deleted, count(id) FROM $table GROUP BY 1"),
        Seq("(false, 3666)", "(true, 2334)"))
      assertEquals(watch(spark.table(table).collect()).metric("number of row deletes applied"), 2334L)
    }

  test("an equality delete of 'a' leaves 'b' and NULL, with the key not selected") {
    val table = createAs("SELECT * FROM VALUES (1, 'a'), (2, 'b'), (3, NULL) AS t(id, k)")()
    deleteKeys(table, "k")(Seq("a"))
    assertEquals(ids(table), Seq("(2)", "(3)"))
    byJava(s"INSERT INTO $table VALUES (4, 'a')")
    deleteKeys(table, "k")(Seq(null))
    assertEquals(ids(table), Seq("(2)", "(4)"))
    assertEquals(check(s"SELECT id FROM $table WHERE _deleted"), Seq("(1)", "(3)"))
  }

  test("keys that a file is older than, that were promoted, and that were dropped") {
    val table = createAs("SELECT 1 AS id")()
    byJava(s"ALTER TABLE $table ADD COLUMN k int", s"INSERT INTO $table VALUES (2, 5), (3, 6), (4, 7)")
    deleteKeys(table, "k")(Seq(5))
    assertEquals(ids(table), Seq("(1)", "(3)", "(4)"))
    val before = iceberg(table).currentSnapshot.snapshotId
    byJava(s"ALTER TABLE $table ALTER COLUMN k TYPE bigint")
    deleteKeys(table, "k")(Seq(6L), Seq(null))
    assertEquals(check(s"SELECT * FROM $table"), Seq("(4, 7)"))
    assertEquals(check(s"SELECT * FROM $table VERSION AS OF $before").size, 3)
    // Iceberg 1.10 cannot plan a scan once a key is dropped.
    if (!isIcebergBefore(11)) {
      byJava(s"ALTER TABLE $table DROP COLUMN k")
      assertEquals(nativeRows(spark.table(table)), Seq("(4)"))
    }
  }

  test("keys of several columns and of every kind") {
    val table = createAs("""SELECT /*+ COALESCE(1) */ * FROM VALUES
        |(1, true, 0D, 1.5BD, DATE '2020-01-01', 'a', 'bc'), (2, true, double('-0.0'), 2.5BD, NULL, 'ab', 'c'),
        |(3, false, double('NaN'), 3.5BD, NULL, '', NULL), (4, false, 4D, 4.5BD, DATE '2020-01-01', NULL, ''),
        |(5, NULL, NULL, 5.5BD, DATE '2021-01-01', NULL, NULL) AS t(id, b, d, n, day, x, y)""".stripMargin)()
    val steps = Seq[(Seq[String], Seq[Any], Seq[Int])](
      (Seq("x", "y"), Seq("a", "bc"), Seq(2, 3, 4, 5)),
      (Seq("d"), Seq(0d), Seq(2, 3, 4, 5)),
      (Seq("d"), Seq(Double.NaN), Seq(2, 4, 5)),
      (Seq("b", "n", "day"), Seq(false, new BigDecimal("4.5"), LocalDate.of(2020, 1, 1)), Seq(2, 5)),
      (Seq("x", "y"), Seq(null, null), Seq(2))
    )
    for ((keys, row, left) <- steps) {
      deleteKeys(table, keys: _*)(row)
      assertEquals(ids(table), left.map(id => s"($id)"))
    }
  }

  test("a key inside a struct, selected or not") {
    val table = createAs("SELECT id, named_struct('k', id % 3, 'other', id) AS s FROM range(6)")()
    deleteKeys(table, "s.k")(Seq(Seq(1L)))
    assertEquals(check(s"SELECT * FROM $table").size, 4)
    assertEquals(nativeRows(sql(s"SELECT s.other FROM $table")), Seq("(0)", "(2)", "(3)", "(5)"))
  }

  test("a key that is a partition constant, and deletes that apply to one partition") {
    val table = createAs("SELECT id % 4 AS id, string(id DIV 4) AS p FROM range(8)", "PARTITIONED BY (p)")()
    val Seq(first, second) = dataFiles(table).map(file => Some(file.partition)): @unchecked
    iceberg(table).newRowDelta
      .addDeletes(DeleteFiles.equality(iceberg(table), Seq("id"), Seq(Seq(1L)), first))
      .addDeletes(DeleteFiles.equality(iceberg(table), Seq("id"), Seq(Seq(2L)), second))
      .addDeletes(DeleteFiles.equality(iceberg(table), Seq("id", "p"), Seq(Seq[Any](3L, "1")), second))
      .commit()
    withConf("spark.sql.iceberg.read.adaptive-split-size.enabled" -> false) {
      assertEquals(ids(table), Seq("(0)", "(0)", "(1)", "(2)", "(3)"))
    }
  }

  test("all three kinds at once") {
    val table = createAs("SELECT id FROM range(0, 3000, 1, 3)")(mergeOnRead(2): _*)
    byJava(
      s"DELETE FROM $table WHERE id % 2 = 0",
      s"ALTER TABLE $table SET TBLPROPERTIES ('format-version'='3')")
    byJava(s"DELETE FROM $table WHERE id % 3 = 0 AND id < 1000")
    deleteKeys(table, "id")((0L until 3000L by 5).map(Seq(_)): _*)
    assertEquals(deleteFiles(table).map(file => (file.content, file.format)).distinct.size, 3)
    assertEquals(
      ids(table).size,
      (0 until 3000).count(id => id % 2 != 0 && id % 5 != 0 && (id % 3 != 0 || id >= 1000)))
  }

  for (format <- Seq(FileFormat.AVRO, FileFormat.ORC))
    test(s"$format delete files over Parquet data") {
      val table =
        createAs("SELECT id, string(id) AS k, named_struct('a', id, 'b', id) AS s FROM range(0, 10, 1, 2)")(
          "write.delete.mode" -> "merge-on-read",
          "write.delete.format.default" -> format,
          "write.delete.granularity" -> "partition")
      byJava(s"DELETE FROM $table WHERE id % 3 = 0")
      val keys = DeleteFiles.equality(
        iceberg(table),
        Seq("k", "s.a", "s.b"),
        Seq(Seq[Any]("4", Seq(4L, 4L)), Seq[Any]("5", Seq(5L, 0L))),
        format = format)
      iceberg(table).newRowDelta.addDeletes(keys).commit()
      assertEquals(deleteFiles(table).map(_.format).toSet, Set(format))
      assertEquals(check(s"SELECT * FROM $table").map(_.take(2)), Seq("(1", "(2", "(5", "(7", "(8"))
    }

  test("500 commits of one data file and one equality delete file each") {
    val table = create("id bigint, version int", catalog = "disk")(
      "write.metadata.metrics.default" -> "none",
      "commit.manifest.min-count-to-merge" -> 10)
    val commits = QuickDisk.reopen(iceberg(table)).newTransaction
    val upserts = (0 until 500).map(version => (version, (0 until 20).map(n => (version * 7L + n) % 1000)))
    for ((version, keys) <- upserts) {
      commits.newRowDelta
        .addRows(Data.dataFile(commits.table, keys.map(Seq[Any](_, version))))
        .addDeletes(DeleteFiles.equality(commits.table, Seq("id"), keys.map(Seq(_))))
        .commit()
    }
    commits.commitTransaction()
    def whole = spark.read.option("file-open-cost", 0).table(table)
    // iceberg-java would parse a delete file 125,000 times.
    val latest = upserts.flatMap { case (version, keys) => keys.map(_ -> version) }.toMap
    assertEquals(nativeRows(whole), latest.map { case (id, version) => s"($id, $version)" }.toSeq.sorted)
    // Reading each delete file once for each data file would fetch hundreds of times as much.
    val onStorage = (dataFiles(table).map(_.fileSizeInBytes) ++ deleteFiles(table).map(_.fileSizeInBytes)).sum
    assert(watch(whole.collect()).bytesRead < 2 * onStorage)
  }

  test("the tasks of a scan share a parsed delete file") {
    val table = createAs("SELECT id FROM range(0, 800, 1, 8)")(
      "write.metadata.metrics.default" -> "none",
      "read.split.target-size" -> 4000000)
    deleteKeys(table, "id")((0L until 100000L).map(n => Seq(n * n * 7919)): _*)
    def fetched = watch(spark.table(table).coalesce(1).collect()).bytesRead
    val size = deleteFiles(table).head.fileSizeInBytes
    assertEquals(ids(table).size, 799)
    assert(fetched < 2 * size)
    assert(withConf("spark.icekeel.scan.deleteCacheBytes" -> 0)(fetched) > 6 * size)
  }
}
