package io.icekeel.gate

import java.net.URLClassLoader
import java.nio.file.{Files, Path}
import javax.tools.ToolProvider

import scala.util.Try

import io.icekeel.IcekeelException
import io.icekeel.jni.Native
import io.icekeel.storage.RoutePlanner
import io.icekeel.support.{Data, Env, SqlSuite}
import org.apache.hadoop.fs.{FileUtil, Path => HadoopPath}
import org.apache.iceberg.FileMetadata
import org.apache.spark.sql.streaming.Trigger

class GateSuite extends SqlSuite {
  private lazy val plain = createAs("SELECT 1 AS id")()

  private def withFilesAt(locations: String*): String = {
    val table = create("id int")()
    locations.foreach(Data.register(iceberg(table), _, 1, size = Some(100)))
    table
  }

  /** Plans without touching the files, which Iceberg does to find their hosts. */
  private def declines(rules: String*)(table: String): String =
    withConf("spark.sql.iceberg.locality.enabled" -> false)(
      assertExplainsFallback(rules: _*)(s"SELECT * FROM $table"))

  test("the direct route's allowlist is the native storage's schemes") {
    check(s"SELECT * FROM $plain")
    assertEquals(RoutePlanner.DirectSchemes, Native.storageSchemes.split(",").toSet)
  }

  test("storage-scheme covers data files, delete files and writes, and shows no secret") {
    val plan =
      declines("storage-scheme")(withFilesAt("ftp://key:hunter2@localhost/f.parquet", "oss://x/f.parquet"))
    assertMentions(plan, "ftp", "oss")
    assert(!plan.contains("hunter2"))
    declines("storage-scheme")(withFilesAt("file://elsewhere/f.parquet"))

    val table = createAs("SELECT 1 AS id")("write.data.path" -> s"${Env.hdfs.uri}/${unique("data")}")
    val delete =
      FileMetadata.deleteFileBuilder(iceberg(table).spec).ofEqualityDeletes(1).withPath("cosn://b/d.parquet")
    iceberg(table).newRowDelta.addDeletes(delete.withFileSizeInBytes(9).withRecordCount(1).build).commit()
    assertMentions(declines("storage-scheme")(table), "cosn")
    assertExplainsFallback("storage-scheme")(
      s"INSERT INTO ${create("id int")("write.data.path" -> "file://elsewhere/data")} VALUES (1)")
  }

  test("paths are qualified by fs.defaultFS and the working directory") {
    val source = new HadoopPath(dataFiles(plain).head.location)
    val relative = s"${unique("relative")}/a b%20c#d.parquet"
    FileUtil.copy(Env.fs, source, Env.fs, new HadoopPath(relative), false, Env.fs.getConf)
    val table = create("id int")()
    val path = source.toUri.getPath
    Seq(path, s"hdfs:$path", s"hdfs://$path", s"hdfs://LOCALHOST:${Env.Port}/$path", relative)
      .foreach(Data.register(iceberg(table), _, 1))
    assertEquals(check(s"SELECT *, _file FROM $table").size, 5)
    withCatalog(s"${Env.hdfs.uri}/warehouse", "hadoop.fs.defaultFS" -> "file:///") { catalog =>
      assertMentions(
        declines("storage-scheme")(withFilesAt("hdfs:/f.parquet").replace("lake", catalog)),
        "no host",
        "fs.defaultFS")
    }
  }

  test("single-authority compares authorities as written, after pruning") {
    val table = createAs("SELECT 1 AS id, 'here' AS p", "PARTITIONED BY (p)")()
    byJava(
      s"ALTER TABLE $table SET TBLPROPERTIES ('write.data.path'='hdfs://127.0.0.1:${Env.Port}/${unique("other")}')",
      s"INSERT INTO $table VALUES (2, 'there')"
    )
    assertMentions(
      checkDeclined("single-authority")(s"SELECT * FROM $table"),
      s"127.0.0.1:${Env.Port} and localhost:${Env.Port}")
    assertEquals(check(s"SELECT * FROM $table WHERE p = 'there'").size, 1)
    val spellings = withFilesAt(
      "hdfs://127.0.0.1/a",
      "hdfs://127.0.0.1:8020/b",
      "hdfs://localhost:8020/c",
      "hdfs://LocalHost/d")
    assert(
      declines("single-authority")(spellings).toLowerCase
        .matches("(?s).*lie on 127.0.0.1(:8020)? and localhost(:8020)?, so.*"))
  }

  test("file-format and metadata-table") {
    for (format <- Seq("orc", "avro")) {
      val table = create("id int")("write.format.default" -> format)
      assertFallback("file-format")(sql(s"INSERT INTO $table VALUES (1)"))
      assertMentions(checkDeclined("file-format")(s"SELECT * FROM $table"), format)
    }
    checkDeclined("metadata-table")(s"SELECT file_path FROM $plain.files")
    val lookalike = s"lake.${unique("db")}.files"
    byJava(s"CREATE TABLE $lookalike USING iceberg AS SELECT 1 AS id")
    check(s"SELECT * FROM $lookalike")
  }

  test("every reason is shown, in EXPLAIN and for a CTAS in the SQL tab") {
    val properties = Seq("write.parquet.compression-level" -> "99", "write.parquet.a;b]" -> "true")
    val rules = Seq("compression-level", "write-property")
    val table = create("id int")(properties: _*)
    assertMentions(
      assertExplainsFallback(rules: _*)(s"INSERT INTO $table VALUES (1)"),
      "parquet.a,b)",
      "1 to 22")
    val created = unique("lake.db.t")
    assertFallback(rules: _*)(sql(
      s"CREATE TABLE $created USING iceberg ${tableProperties(properties)} AS SELECT 1 AS id, array(2) AS l"))
    assertEquals(check(s"SELECT * FROM $created"), Seq("(1, [2])"))
    assert(
      Data.footer(dataFiles(created).head.location).getFileMetaData.getCreatedBy.startsWith("parquet-mr"))
  }

  test("write-property names what cannot be honoured") {
    val declined = Seq(
      ("page-version", "v2", "does not write version 2 pages"),
      ("shred-variants", "true", "does not write shredded variants"),
      ("page-version", "v3", "has a value that is not valid"),
      ("bloom-filter-fpp.column.id", "1", "has a value that is not valid"),
      ("row-group-check-max-record-count", "5", "is below"),
      ("page-size-bytes", "large", "has a value that is not valid"),
      ("page-size", "1000", "does not know the property")
    )
    for ((name, value, problem) <- declined if isSpark4 || name != "shred-variants") {
      val table = create(if (isSpark4) "id int, v variant" else "id int, v int")(
        "format-version" -> latestFormat,
        s"write.parquet.$name" -> value)
      assertMentions(
        assertExplainsFallback("write-property")(s"INSERT INTO $table VALUES (1, NULL)"),
        name,
        problem)
    }
    writeNatively(s"INSERT INTO ${create("id int")("write.parquet.shred-variants" -> true)} VALUES (1)")
  }

  test("column-type declines what Parquet cannot store") {
    needsSpark("4.0")
    val table = create("id int, s struct<nothing: void>")("format-version" -> latestFormat)
    assertMentions(assertExplainsFallback("column-type")(s"INSERT INTO $table VALUES (1, NULL)"), "s (struct")
  }

  test("compression-level") {
    val cases = Seq("zstd" -> Seq("1", "22"), "gzip" -> Seq("0", "9"), "snappy" -> Seq("99"))
    for ((codec, levels) <- cases) {
      val sizes = levels.map { level =>
        val table = create("s string")(
          "write.parquet.compression-codec" -> codec,
          "write.parquet.compression-level" -> level)
        writeNatively(s"INSERT INTO $table SELECT string(id * id) FROM range(0, 5000, 1, 1)")
        assertEquals(check(s"SELECT * FROM $table").size, 5000)
        dataFiles(table).head.fileSizeInBytes
      }
      assertEquals(sizes, sizes.distinct)
    }
    for ((codec, level) <- Seq(
        "zstd" -> "23",
        "zstd" -> "0",
        "ZSTD" -> "high",
        "gzip" -> "10",
        "gzip" -> "BEST_SPEED")) {
      val table = create("id int")(
        "write.parquet.compression-codec" -> codec,
        "write.parquet.compression-level" -> level)
      assertExplainsFallback("compression-level")(s"INSERT INTO $table VALUES (1)")
    }
  }

  test("a numeric gzip level is one that Java rejects") {
    val table =
      create("id int")("write.parquet.compression-codec" -> "gzip", "write.parquet.compression-level" -> "5")
    writeNatively(s"INSERT INTO $table VALUES (1)")
    // Hadoop 3.3 ignores the level.
    if (isSpark4)
      assertMentions(
        failureOf(byJava(s"INSERT INTO $table VALUES (2)")).last.getMessage,
        "CompressionLevel.5")
  }

  test("an unknown codec fails where and how it does without us") {
    val insert =
      s"INSERT INTO ${create("id int")("write.parquet.compression-codec" -> "nonsense")} VALUES (1)"
    assertExplainsFallback("compression-codec")(insert)
    def failure = failureOf(sql(insert)).map(error =>
      (error.getClass, Option(error.getCause).fold(error.getMessage)(_ => "")))
    assertEquals(failure, off(failure))
  }

  test("LZO is left to Java, which has a codec for it on the tests' class path") {
    val table = create("id int")("write.parquet.compression-codec" -> "lzo")
    assertFallback("compression-codec")(sql(s"INSERT INTO $table VALUES (1)"))
    assertEquals(off(rowsOf(spark.table(table))), Seq("(1)"))
  }

  /** Runs `body` with a context class loader that has the Brotli codec's class as `make` leaves it. */
  private def withBrotliClass[T](make: Path => Unit)(body: => T): T = {
    val (root, thread) = (Env.scratch(), Thread.currentThread)
    val before = thread.getContextClassLoader
    make(Files.createDirectories(root.resolve("org/apache/hadoop/io/compress")))
    thread.setContextClassLoader(new URLClassLoader(Array(root.toUri.toURL), before))
    try body
    finally thread.setContextClassLoader(before)
  }

  private def explodingCodec(folder: Path): Unit = {
    val source =
      "package org.apache.hadoop.io.compress; public class BrotliCodec { static { if (true) throw new Error(); } }"
    assertEquals(
      ToolProvider.getSystemJavaCompiler
        .run(null, null, null, Files.writeString(folder.resolve("BrotliCodec.java"), source).toString),
      0)
  }

  test("brotli-codec declines without the class, and accepts with it, uninitialised") {
    val table = unique("lake.db.t")
    byJava(
      s"CREATE TABLE $table USING iceberg AS ${Data.primitives(0)}",
      s"ALTER TABLE $table SET TBLPROPERTIES ('write.parquet.compression-codec'='Brotli')")
    val insert = s"INSERT INTO $table ${Data.primitives(2000)}"
    assertExplainsFallback("brotli-codec")(insert)
    withBrotliClass(folder => Files.writeString(folder.resolve("BrotliCodec.class"), "not a class"))(
      assertExplainsFallback("brotli-codec")(insert))
    withConf("spark.sql.iceberg.compression-level" -> 12)(
      assertExplainsFallback("compression-level", "brotli-codec")(insert))
    withBrotliClass(explodingCodec)(writeNatively(insert))
    assertEquals(
      Data.footer(dataFiles(table).head.location).getBlocks.get(0).getColumns.get(0).getCodec.name,
      "BROTLI")
    assertEquals(nativeRows(spark.table(table)), rowsOf(sql(Data.primitives(2000))))
  }

  test("the effective codec is the write option's, then the session's, then the table's") {
    def isDeclined(table: String, session: Option[String], option: Option[String]): Boolean = {
      val target = create("id int")("write.parquet.compression-codec" -> table)
      val write = sql("SELECT 1 AS id").writeTo(target).options(option.map("compression-codec" -> _).toMap)
      withConf(session.map("spark.sql.iceberg.compression-codec" -> _).toSeq: _*)(watch(Try(write.append())))
        .has("brotli-codec")
    }
    assert(isDeclined("zstd", Some("BROTLI"), None) && isDeclined("zstd", Some("zstd"), Some("brotli")))
    assert(!isDeclined("brotli", Some("gzip"), None) && !isDeclined("brotli", Some("brotli"), Some("Snappy")))
  }

  test("a streamed write shows its fallback, and works") {
    val target = create("id int")("write.parquet.page-version" -> "v2")
    assertFallback("write-property") {
      spark.readStream
        .table(plain)
        .writeStream
        .option("checkpointLocation", s"file:${Env.scratch()}")
        .trigger(Trigger.AvailableNow)
        .toTable(target)
        .awaitTermination()
    }
    assertEquals(check(s"SELECT * FROM $target"), Seq("(1)"))
  }

  test("each toggle takes effect on the next statement") {
    val copy = s"INSERT INTO ${create("id int")()} SELECT * FROM $plain"
    def native = Seq("IcekeelScan", "IcekeelWrite", "IcekeelFallback").filter(explain(copy).contains)
    withConf("spark.icekeel.strict" -> true) {
      assertEquals(withConf("spark.icekeel.enabled" -> false)(native), Nil)
      assertEquals(withConf("spark.icekeel.scan.enabled" -> "FALSE")(native), Seq("IcekeelWrite"))
      assertEquals(withConf("spark.icekeel.write.enabled" -> false)(native), Seq("IcekeelScan"))
      assertEquals(native, Seq("IcekeelScan", "IcekeelWrite"))
    }
  }

  test("a bad setting is named") {
    for ((key, value) <- Seq(
        "spark.icekeel.enabled" -> "yes",
        "spark.icekeel.scan.batchRows" -> "0",
        "spark.icekeel.storage.route" -> "fastest",
        "spark.icekeel.storage.bridge.schemes" -> "gs://",
        "spark.icekeel.scan.batchBytes" -> "lots"
      ))
      assertMentions(
        withConf(key -> value)(failureOf(spark.table(plain).collect())).last.getMessage,
        s"$key must be",
        s"'$value'")
  }

  test("strict mode fails with the reasons, except for metadata tables") {
    val table = createAs("SELECT array(1) AS l")("write.format.default" -> "orc")
    withConf("spark.icekeel.strict" -> true) {
      val failure = failureOf(sql(s"INSERT INTO $table VALUES (NULL)")).last
      assertEquals(failure.asInstanceOf[IcekeelException].kind, IcekeelException.Kind.Fallback)
      assertMentions(failure.getMessage, "spark.icekeel.strict", "IcekeelFallback[file-format: ", table)
      assertMentions(failureOf(spark.table(table).collect()).last.getMessage, "file-format")
      assertEquals(sql(s"SELECT * FROM $table.snapshots").collect().length, 1)
      check(s"SELECT * FROM $plain")
    }
  }

  test("rewriting position deletes stays with Java, even in strict mode") {
    val table = createAs("SELECT id FROM range(0, 9, 1, 1)")("write.delete.mode" -> "merge-on-read")
    byJava(s"DELETE FROM $table WHERE id % 2 = 0")
    val tab = withConf("spark.icekeel.strict" -> true) {
      watch(sql(
        s"CALL lake.system.rewrite_position_delete_files(table => '$table', options => map('rewrite-all', 'true'))"))
    }
    assert(tab.fallbacks.nonEmpty && tab.fallbacks.forall(_.contains("metadata-table")), tab.text)
    assertEquals(check(s"SELECT * FROM $table").size, 4)
  }

  test("only the supported releases pass the version rules") {
    val line = spark.version.take(3)
    assertEquals(
      Seq(s"$line.0", spark.version, "3.4.1", s"${line}0.0", "4.2.0")
        .map(RuntimeRules.SparkVersion(_).isEmpty),
      Seq(true, true, false, false, false))
    assertEquals(
      Seq("1.5.0", "1.12.3", "1.4.3", "1.13.0", "unknown").map(RuntimeRules.IcebergVersion(_).isEmpty),
      Seq(true, true, false, false, false))
  }
}
