package io.icekeel.read

import io.icekeel.dev.SqlTab
import io.icekeel.support.{Data, SqlSuite}
import org.apache.spark.sql.DataFrame

class ScanSuite extends SqlSuite {
  private lazy val primitives = createAs(Data.primitives(3000))(Data.SmallGroups: _*)

  for (codec <- Seq("zstd", "snappy", "gzip", "lz4", "lz4_raw", "uncompressed"))
    test(s"every primitive type in $codec") {
      val table = createAs(Data.primitives(9000))("write.parquet.compression-codec" -> codec)
      assertEquals(check(s"SELECT * FROM $table").size, 9000)
    }

  test("the plan names the route and an hdfs or file location") {
    assertMentions(
      explain(s"SELECT * FROM $primitives"),
      "IcekeelScan(route=direct, location=hdfs://localhost:")
    assert(dataFiles(primitives).forall(_.location.startsWith("hdfs://")))
    val local = createAs(Data.primitives(500), catalog = "disk")()
    assertMentions(explain(s"FORMATTED SELECT * FROM $local"), "IcekeelScan(route=direct, location=file:///")
    assertEquals(check(s"SELECT * FROM $local").size, 500)
  }

  test("version 2 pages") {
    val table = createAs(Data.primitives(3000))("write.parquet.page-version" -> "v2")
    assertEquals(nativeRows(spark.table(table)), check(s"SELECT * FROM $primitives"))
  }

  test("projections, the empty one too") {
    check(s"SELECT many, id, few, id FROM $primitives")
    assertEquals(check(s"SELECT sum(1) FROM $primitives"), Seq("(3000)"))
    assertEquals(check(s"SELECT 1 FROM $primitives LIMIT 5").size, 5)
    assertEquals(check(s"SELECT * FROM ${create("id int")()}"), Nil)
  }

  test("batches of any length, and Spark without code generation") {
    for (rows <- Seq(1, 7, 100000))
      withConf("spark.icekeel.scan.batchRows" -> rows)(
        check(s"SELECT *, _pos FROM $primitives WHERE id < 400"))
    withConf("spark.sql.codegen.wholeStage" -> false, "spark.sql.codegen.factoryMode" -> "NO_CODEGEN")(
      check(s"SELECT * FROM $primitives"))
  }

  test("partition constants of every type") {
    for (column <- Seq("bool, i, l, f, d", "d9, d19, d38, day", "ts, ntz, few, bin")) {
      val table = createAs(Data.primitives(13), s"PARTITIONED BY ($column)")()
      assertEquals(check(s"SELECT *, _partition FROM $table").size, 13)
    }
  }

  test("each row comes once, however a file is split") {
    val oneGroup = createAs("SELECT id, md5(string(id)) AS s FROM range(0, 5000, 1, 1)")()
    val withoutOffsets = create("id bigint, s string")()
    Data.register(iceberg(withoutOffsets), dataFiles(oneGroup).head.location, 5000)
    for ((table, rows) <- Seq(primitives -> 3000, oneGroup -> 5000, withoutOffsets -> 5000)) {
      def split =
        spark.read.option("split-size", 3000).option("file-open-cost", 0).table(table).select("id", "_pos")
      assertEquals(checkFrame(split).distinct.size, rows)
    }
    assert(Data.footer(dataFiles(primitives).head.location).getBlocks.size > 20)
  }

  test("time travel, branches, tags, incremental reads and the changelog, in each format version") {
    for (version <- 1 to 3) {
      val table = createAs("SELECT 1 AS id, 'a' AS s")("format-version" -> version)
      val first = iceberg(table).currentSnapshot.snapshotId
      byJava(
        s"ALTER TABLE $table CREATE TAG early",
        s"ALTER TABLE $table CREATE BRANCH side",
        s"ALTER TABLE $table RENAME COLUMN s TO t",
        s"ALTER TABLE $table ALTER COLUMN id TYPE bigint",
        s"INSERT INTO $table VALUES (2, 'b')",
        s"INSERT INTO $table.branch_side VALUES (3, 'c')"
      )
      assertEquals(check(s"SELECT id, s FROM $table VERSION AS OF $first"), Seq("(1, 'a')"))
      assertEquals(check(s"SELECT * FROM $table VERSION AS OF 'early'"), Seq("(1, 'a')"))
      assertEquals(check(s"SELECT * FROM $table VERSION AS OF 'side'"), Seq("(1, 'a')", "(3, 'c')"))
      assertEquals(checkFrame(spark.read.option("start-snapshot-id", first).table(table)), Seq("(2, 'b')"))
      byJava(s"DELETE FROM $table WHERE id = 1")
      assertEquals(check(s"SELECT * FROM $table.changes").size, 3)
    }
  }

  test("metadata columns and input_file_name") {
    val table =
      createAs("SELECT id, id % 2 AS p FROM range(0, 900, 1, 1)", "PARTITIONED BY (p)")(Data.SmallGroups: _*)
    byJava(
      s"ALTER TABLE $table ADD PARTITION FIELD bucket(2, id)",
      s"INSERT INTO $table VALUES (1000, 7), (1001, NULL)")
    check(s"SELECT id, _file, _pos, _spec_id, _partition, _deleted FROM $table")
    check(s"SELECT id, _partition.id_bucket_2, _partition IS NULL FROM $table")
    check(s"SELECT id, input_file_name(), input_file_block_start(), input_file_block_length() FROM $table")
    check(s"SELECT id, _partition FROM $primitives")
  }

  test("row lineage, inherited, stored and absent") {
    val table = createAs("SELECT id, 'a' AS s FROM range(0, 20, 1, 2)")("format-version" -> 2)
    val query = s"SELECT id, _row_id, _last_updated_sequence_number FROM $table"
    byJava(s"ALTER TABLE $table SET TBLPROPERTIES ('format-version'='3')")
    assert(check(query).forall(_.endsWith("null, null)")))
    byJava(
      s"INSERT INTO $table SELECT id, 'b' FROM range(20, 30)",
      s"UPDATE $table SET s = 'c' WHERE id % 7 = 0")
    assert(!check(query).exists(_.contains("null")))
    check(s"SELECT _last_updated_sequence_number FROM $table")
  }

  /** The row groups read and skipped. */
  private def pruning(frame: => DataFrame): (Long, Long) = {
    checkFrame(frame)
    val tab: SqlTab = watch(frame.collect())
    (tab.metric("row groups read natively"), tab.metric("row groups skipped natively"))
  }

  test("statistics skip row groups") {
    val filters = Seq(
      "id = 1500",
      "id < 10 OR id >= 2990",
      "NOT (id > 20 OR id < 10)",
      "id IN (5, 2500)",
      "day > DATE '1973-03-01'",
      "ntz <= TIMESTAMP_NTZ '1970-01-01 00:00:01'",
      "d9 > 9900000",
      "many LIKE 'ff%'"
    )
    for (filter <- filters) {
      val (read, skipped) = pruning(spark.table(primitives).where(filter))
      assert(read > 0 && skipped > 5 * read, s"$filter read $read and skipped $skipped")
    }
    withConf("spark.icekeel.pushdown.enabled" -> false)(
      assertEquals(pruning(spark.table(primitives).where("id = 1500"))._2, 0L))
  }

  test("a leaf that cannot prune does not lose rows under NOT") {
    for (filter <- Seq(
        "NOT (id < 100 AND few != 'a')",
        "NOT (id > 100 AND many LIKE 'a%')",
        "id NOT IN (1, 2)",
        "NOT (i <=> 5)",
        "few IS NULL"))
      assert(check(s"SELECT id FROM $primitives WHERE $filter").nonEmpty)
  }

  test("dictionaries and bloom filters skip row groups that statistics cannot") {
    val query =
      "SELECT id, if(id = 7000, 'm', if(id % 2 = 0, 'a', 'z')) AS few, xxhash64(id) AS many FROM range(0, 20000, 1, 1)"
    val table = createAs(query)(
      "write.parquet.row-group-size-bytes" -> 20000,
      "write.parquet.bloom-filter-enabled.column.many" -> true,
      "write.parquet.bloom-filter-max-bytes" -> 8192)
    for (filter <- Seq("few = 'm'", "many = xxhash64(7000L)", "few IN ('m', 'n')")) {
      val (read, skipped) = pruning(spark.table(table).where(filter))
      assert(read == 1 && skipped > 5, s"$filter read $read and skipped $skipped")
    }
  }

  test("a promoted column is compared in its new type") {
    val table = createAs(
      "SELECT int(id) AS n, float(id / 10) AS f, cast(id AS decimal(5, 1)) AS d FROM range(0, 100, 1, 1)")()
    byJava(Seq("n TYPE bigint", "f TYPE double", "d TYPE decimal(30, 1)").map(change =>
      s"ALTER TABLE $table ALTER COLUMN $change"): _*)
    assertEquals(check(s"SELECT * FROM $table WHERE n < 5000000000").size, 100)
    assertEquals(
      check(s"SELECT * FROM $table WHERE n IN (4294967297, 3) AND f < 1e300 AND d < 1e20BD").size,
      1)
  }

  test("NaN, -0.0 and NULL compare as in Spark") {
    val values = Seq("1.5D", "double('NaN')", "double('-0.0')", "cast(NULL AS double)")
    // Without metrics Iceberg keeps every file, which leaves the pruning to us.
    val table = create("d double")("write.metadata.metrics.default" -> "none")
    val rows = values.map(v => s"($v)")
    (rows :+ rows.mkString(", ")).foreach(some =>
      byJava(s"INSERT INTO $table SELECT /*+ COALESCE(1) */ * FROM VALUES $some"))
    writeNatively(s"INSERT INTO $table SELECT /*+ COALESCE(1) */ * FROM VALUES ${rows.mkString(", ")}")
    spark
      .createDataFrame(java.util.List.of(off(spark.table(table).collect()): _*), spark.table(table).schema)
      .createOrReplaceTempView("plain")
    val comparisons =
      for (op <- Seq("<", "<=", "=", ">=", ">", "<=>"); value <- Seq("1.5D", "0D", "2D", "double('-0.0')"))
        yield s"d $op $value"
    for (test <- comparisons ++ Seq("d = double('NaN')", "isnan(d)", "d IS NULL", "d IN (0D, 7D)");
      filter <- Seq(test, s"NOT ($test)"))
      assertEquals(
        nativeRows(sql(s"SELECT d FROM $table WHERE $filter")),
        rowsOf(sql(s"SELECT d FROM plain WHERE $filter")),
        filter)
  }

  test("bytes that are not UTF-8 survive a read, a write and a compaction") {
    val source = createAs(
      "SELECT cast(unhex(h) AS string) AS s FROM VALUES ('FF'), ('61'), (repeat('C3', 40)) AS t(h)")()
    val expected = Seq("('61')", s"('${"C3" * 40}')", "('FF')")
    assertEquals(check(s"SELECT hex(s) FROM $source"), expected)
    val copy = create("s string")()
    writeNatively(s"INSERT INTO $copy SELECT * FROM $source")
    writeNatively(
      s"CALL lake.system.rewrite_data_files(table => '$copy', options => map('rewrite-all', 'true'))")
    assertEquals(check(s"SELECT hex(s) FROM $copy"), expected)
  }

  test("Spark's input size counts the bytes that were fetched") {
    val size = dataFiles(primitives).head.fileSizeInBytes
    assert(watch(spark.table(primitives).collect()).bytesRead > size / 2)
  }
}
