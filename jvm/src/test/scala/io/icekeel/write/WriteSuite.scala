package io.icekeel.write

import scala.jdk.CollectionConverters._
import scala.util.Using

import io.icekeel.support.{Data, Env, TwinSuite}
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.iceberg.spark.actions.SparkActions
import org.apache.parquet.HadoopReadOptions
import org.apache.parquet.hadoop.ParquetFileReader
import org.apache.parquet.hadoop.util.HadoopInputFile

class WriteSuite extends TwinSuite {
  for (codec <- Seq("zstd", "snappy", "gzip", "lz4", "lz4_raw", "uncompressed"))
    test(s"every primitive type in $codec, with Java's metrics and about its size") {
      val (ours, java) = compare(Data.primitives(12000))("write.parquet.compression-codec" -> codec)
      val Seq(size, javaSize) = Seq(ours, java).map(dataFiles(_).head.fileSizeInBytes): @unchecked
      assert(size < javaSize * 1.05, s"$size against $javaSize")
      assertEquals(
        Data
          .footer(dataFiles(ours).head.location)
          .getBlocks
          .get(0)
          .getColumns
          .get(0)
          .getCodec
          .name
          .toLowerCase,
        codec)
    }

  test("batches go from a native scan to a native write without becoming rows") {
    val source = createAs(Data.primitives(5000))()
    byJava(
      s"ALTER TABLE $source SET TBLPROPERTIES ('write.delete.mode'='merge-on-read')",
      s"DELETE FROM $source WHERE id % 10 = 5")
    for (columns <- Seq("*", "few AS renamed, _pos AS position, id, id AS again, _file AS file, bool")) {
      val query = s"SELECT $columns FROM $source"
      val table = unique("lake.db.t")
      assert(writeNatively(s"CREATE TABLE $table USING iceberg AS $query").has("IcekeelBatchHandoff"))
      assertSameTables(table, createAs(query)())
    }
    compare(s"SELECT * FROM $source", "PARTITIONED BY (bool, few)")("write.distribution-mode" -> "none")
  }

  test("the file is standard Iceberg Parquet on HDFS, and its footer names Icekeel") {
    val (ours, java) =
      compare(Data.primitives(3000).replaceFirst("SELECT id,", "SELECT id, id AS `1 odd.name🙂`,"))(
        Data.SmallGroups: _*)
    val file = dataFiles(ours).head
    assert(file.location.startsWith("hdfs://"))
    assertEquals(file.fileSizeInBytes, Env.fs.getFileStatus(new Path(file.location)).getLen)
    val (footer, javaFooter) = (Data.footer(file.location), Data.footer(dataFiles(java).head.location))
    assert(footer.getFileMetaData.getCreatedBy.startsWith("Icekeel version "))
    assertEquals(footer.getFileMetaData.getSchema, javaFooter.getFileMetaData.getSchema)
    assertEquals(footer.getFileMetaData.getKeyValueMetaData, javaFooter.getFileMetaData.getKeyValueMetaData)
    assertEquals(
      file.splitOffsets.asScala.map(_.toLong).toSeq,
      footer.getBlocks.asScala.map(_.getStartingPos).toSeq)
    assertEquals(
      file.columnSizes.get(1).toLong,
      footer.getBlocks.asScala.map(_.getColumns.get(0).getTotalSize).sum)
    assert(footer.getBlocks.size > 20)

    val options = HadoopReadOptions.builder(new Configuration).usePageChecksumVerification(true).build
    Using.resource(
      ParquetFileReader.open(HadoopInputFile.fromPath(new Path(file.location), new Configuration), options)) {
      reader =>
        val firstPage =
          reader.readNextRowGroup.getPageReader(footer.getFileMetaData.getSchema.getColumns.get(0)).readPage
        assert(firstPage.getCrc.isPresent)
    }
  }

  test("readers that prune by our statistics and page indexes lose no row") {
    val table = createNatively(Data.primitives(3000))(
      "write.parquet.page-row-limit" -> 50,
      "write.parquet.row-group-size-bytes" -> 100000)
    val location = dataFiles(table).head.location
    for (filter <- Seq(
        "id = 1234",
        "i < -2000000000",
        "f > 400",
        "d = 0",
        "d38 < 0",
        "few = '雪🙂'",
        "many > 'fe'",
        "bool",
        "day IS NULL",
        "bin = X''")) {
      val expected = rowsOf(sql(Data.primitives(3000)).where(filter).select("id"))
      assert(expected.nonEmpty)
      assertEquals(rowsOf(spark.read.parquet(location).where(filter).select("id")), expected, filter)
      assertEquals(check(s"SELECT id FROM $table WHERE $filter"), expected, filter)
    }
  }

  test("metrics modes, and the limit on columns with metrics") {
    val modes =
      Seq("id" -> "none", "f" -> "counts", "many" -> "full", "few" -> "truncate(2)", "bin" -> "truncate(1)")
    compare(Data.primitives(2000))(modes.map { case (column, mode) =>
      s"write.metadata.metrics.column.$column" -> mode
    }: _*)
    compare(Data.primitives(200))("write.metadata.metrics.default" -> "counts")
    compare(s"SELECT ${(1 to 105).map(n => s"id + $n AS c$n").mkString(", ")} FROM range(0, 3, 1, 1)")()
  }

  test("bounds that are all NaN, a zero, or cannot be rounded up") {
    compare(
      "SELECT double('NaN') AS nan, 0D AS zero, float('-0.0') AS minus, unhex(repeat('FF', 20)) AS b, repeat(decode(X'F48FBFBF', 'UTF-8'), 20) AS s")()
  }

  test("long strings that are the bounds of only some row groups") {
    val s = "CASE id WHEN 700 THEN repeat('z', 5000) WHEN 1900 THEN repeat('!', 100) ELSE md5(string(id)) END"
    val (ours, _) = compare(s"SELECT id, $s AS s FROM range(0, 3000, 1, 1)")(
      Data.SmallGroups :+ ("write.metadata.metrics.default" -> "full"): _*)
    assertEquals(check(s"SELECT id FROM $ours WHERE s > 'zz' OR s < '#'"), Seq("(1900)", "(700)"))
  }

  test("values that outgrow the dictionary are read by Java's vectorised reader") {
    val n = "if(id < 30000, id % 10, id)"
    val (ours, _) = compare(
      s"SELECT concat('value number ', $n) AS s, $n AS n, if(id BETWEEN 20000 AND 41000, NULL, 1) AS gaps FROM range(0, 70000, 1, 1)")(
      "write.parquet.dict-size-bytes" -> 100000)
    val stats = Data.footer(dataFiles(ours).head.location).getBlocks.get(0).getColumns.get(0).getEncodingStats
    assert(stats.hasDictionaryEncodedPages && stats.hasNonDictionaryEncodedPages)
    assertMentions(off(explain(s"SELECT * FROM $ours")), "ColumnarToRow")
  }

  test("files roll where Java's do") {
    val (ours, _) = compare("SELECT id, md5(string(id)) AS s FROM range(0, 20500, 1, 1)")(
      "write.target-file-size-bytes" -> 150000)
    assertEquals(dataFiles(ours).map(_.recordCount), Seq.fill(5)(4000L) :+ 500L)
    val exact = createNatively("SELECT id FROM range(0, 2000, 1, 1)")("write.target-file-size-bytes" -> 1)
    assertEquals(filesOnStorage(exact).size, 2)
  }

  test("partition values get Java's paths and tuples, clustered and fanned out") {
    val texts = Seq("'a/b'", "'100%'", "'#1'", "'two words'", "'🙂'", "'a=b+c:d'", "''", "'null'", "NULL")
    val rows = texts.zipWithIndex.map { case (text, n) =>
      s"($n, $text, ${Seq("1e300", "double('NaN')", "NULL")(n % 3)}, TIMESTAMP '1969-12-31 23:59:59.99999$n', ${n}.5BD)"
    }
    val query =
      s"SELECT /*+ COALESCE(1) */ * FROM VALUES ${(rows ++ rows).mkString(", ")} AS t(id, `1 s.🙂`, d, ts, n)"
    for (fanout <- Seq(true, false);
      columns <- Seq("`1 s.🙂`", "d, ts, n", "bucket(2, id), days(ts), truncate(1, `1 s.🙂`)"))
      compare(query, s"PARTITIONED BY ($columns)")("write.spark.fanout.enabled" -> fanout)
  }

  test("partitions that wait in backlogs get Java's files, whether or not a batch has nulls") {
    val isGap = "id BETWEEN 30000 AND 40000 AND id % 7 = 0"
    val query =
      s"""SELECT if(id % 1000 = 0, NULL, int(pow(pmod(hash(id), 100000) / 100000D, 4) * 280)) AS p, id, if($isGap, NULL, id - 50000) AS small,
         |  hash(id) AS wide, xxhash64(id) AS long, int(id DIV 9000) AS flat, repeat(string(id), int(id % 20)) AS s,
         |  if($isGap, array(), array(id, -id)) AS l, named_struct('n', if($isGap, NULL, int(id)), 'b', id > 9) AS r,
         |  if(id < 70000, NULL, id) AS late
         |FROM range(0, 90000, 1, 1)""".stripMargin
    val properties = Seq("write.distribution-mode" -> "none", "write.spark.fanout.enabled" -> true)
    val ours = withConf("spark.icekeel.memory.limit" -> "24m")(
      createNatively(query, "PARTITIONED BY (p)", "disk")(properties: _*))
    assert(dataFiles(ours).size > 256)
    assertSameTables(ours, createAs(query, "PARTITIONED BY (p)", "disk")(properties: _*))
  }

  test("a clustered write refuses a partition that comes back") {
    val table = create("id bigint, p bigint", "PARTITIONED BY (p)")("write.spark.fanout.enabled" -> false)
    def write() = sql("SELECT id, id % 2 AS p FROM range(0, 9, 1, 1)")
      .writeTo(table)
      .option("use-table-distribution-and-ordering", "false")
      .append()
    def refusal = failureOf(write()).collect { case error: IllegalStateException => error.getMessage }
    val ours = refusal
    assertMentions(ours.mkString, "already closed files:\npartition 'p=0'")
    assertEquals(filesOnStorage(table), Nil)
    assertEquals(ours, off(refusal))
  }

  test(
    "overwrites, sort orders, object-store paths and a version 1 table whose partition field was dropped") {
    val twins = new Twins(create("id bigint NOT NULL, p int", "PARTITIONED BY (p)")("format-version" -> 1))
    import twins.{alter, both, ours}
    both(t => s"INSERT INTO $t SELECT id, id % 3 FROM range(9)")
    both(t => s"INSERT OVERWRITE $t PARTITION (p = 1) VALUES (100)")
    withConf("spark.sql.sources.partitionOverwriteMode" -> "dynamic")(both(t =>
      s"INSERT OVERWRITE $t VALUES (200, 2)"))
    both(t => s"INSERT INTO $t SELECT id, 1 FROM range(9) WHERE id > 100")
    alter("DROP PARTITION FIELD p")
    alter("WRITE LOCALLY ORDERED BY id DESC")
    both(t => s"INSERT INTO $t SELECT id, 5 FROM range(0, 9, 1, 1)")
    alter("SET TBLPROPERTIES ('write.object-storage.enabled'='true')")
    writeNatively(s"INSERT INTO $ours VALUES (7, 7)")
    assert(dataFiles(ours).exists(_.location.matches(".*/data/[01]{4}/[01]{4}/[01]{4}/[01]{8}/[^/]*")))
  }

  test("local files, and files that spill before they are sent") {
    for (catalog <- Seq("disk", "lake")) {
      val query = "SELECT id, unhex(sha2(string(id), 512)) AS b FROM range(0, 100000, 1, 1)"
      val table =
        withConf("spark.icekeel.memory.limit" -> "24m")(createNatively(query, catalog = catalog)())
      assertEquals(
        check(s"SELECT sum(hash(*)) FROM $table"),
        rowsOf(sql(s"SELECT sum(hash(*)) FROM ($query)")))
      assert(dataFiles(table).map(_.fileSizeInBytes).sum > (6 << 20))
    }
  }

  test("with a warehouse spelled hdfs:/, remove_orphan_files lists no live file") {
    withCatalog(s"hdfs:/${unique("hostless")}") { catalog =>
      val table = createAs("SELECT 1 AS id", catalog = catalog)()
      writeNatively(s"INSERT INTO $table VALUES (2)")
      assertEquals(check(s"SELECT * FROM $table").size, 2)
      val orphans = SparkActions.get(spark).deleteOrphanFiles(iceberg(table)).olderThan(Long.MaxValue).execute
      assertEquals(orphans.orphanFileLocations.asScala.toSeq, Nil)
      assertEquals(filesOnStorage(table).size, 2)
    }
  }
}
