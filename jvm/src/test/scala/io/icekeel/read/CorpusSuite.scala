package io.icekeel.read

import java.nio.file.{Files, Path}

import scala.jdk.CollectionConverters._

import io.icekeel.support.{Data, Env, SqlSuite}
import org.apache.hadoop.fs.{Path => HadoopPath}
import org.apache.spark.sql.functions.col

/** The public test files in `ICEKEEL_CORPUS`: `parquet-testing/` and `impala/test-warehouse/`. */
class CorpusSuite extends SqlSuite {
  private val corpus: Option[Path] =
    sys.env.get("ICEKEEL_CORPUS").filter(_.nonEmpty).map(Path.of(_).toAbsolutePath.normalize)

  private def find(folder: String)(wanted: Path => Boolean): Seq[Path] =
    corpus.toSeq
      .flatMap(root => Files.walk(root.resolve(folder)).iterator.asScala.toList)
      .filter(wanted)
      .sorted

  private val files = find("parquet-testing")(_.toString.endsWith(".parquet"))
  private val tables = find("impala/test-warehouse")(_.endsWith("metadata")).map(_.getParent)

  test("the corpus is there") {
    assume(corpus.nonEmpty, "ICEKEEL_CORPUS is not set")
    assert(files.nonEmpty && tables.nonEmpty)
  }

  for (file <- files) test(file.getFileName.toString) {
    val source = spark.read.parquet(s"file:$file")
    val table = unique("lake.db.corpus")
    // A file's own ids win over the mapping, so columns that are then dropped use up the ids before its first.
    val firstId =
      Option(Data.footer(s"file:$file").getFileMetaData.getSchema.getType(0).getId).fold(1)(_.intValue)
    val unused = (1 until firstId).map(id => s"unused$id")
    off(source.limit(0).selectExpr(unused.map(name => s"0 AS $name") :+ "*": _*).writeTo(table).create())
    byJava(unused.map(name => s"ALTER TABLE $table DROP COLUMN $name"): _*)
    Data.mapNames(iceberg(table))
    val location = s"${Env.hdfs.uri}/corpus/${file.getFileName}"
    Env.fs.copyFromLocalFile(new HadoopPath(s"file:$file"), new HadoopPath(location))
    Data.register(iceberg(table), location, Data.footer(location).getBlocks.asScala.map(_.getRowCount).sum)

    val csv = Path.of(file.toString.replace(".parquet", "_expect.csv"))
    val expected =
      if (Files.exists(csv)) spark.read.option("header", true).schema(source.schema).csv(s"file:$csv")
      else source
    val rows = nativeRows(spark.table(table))
    assert(rows.nonEmpty)
    // Spark's vectorised reader lacks some encodings.
    assertEquals(rows, withConf("spark.sql.parquet.enableVectorizedReader" -> false)(rowsOf(expected)))
  }

  private lazy val uploaded: Path = {
    val warehouse = corpus.get.resolve("impala/test-warehouse")
    Env.fs.copyFromLocalFile(new HadoopPath(s"file:$warehouse"), new HadoopPath("/test-warehouse"))
    warehouse.getParent
  }

  for (folder <- tables) test(s"the table ${folder.getFileName}") {
    if (folder.getFileName.toString.contains("variant")) needsSpark("4.0")
    val versions =
      Files.list(folder.resolve("metadata")).iterator.asScala.toList.map(_.getFileName.toString).collect {
        case name if name.matches("v\\d+\\.metadata\\.json") => name.filter(_.isDigit).toInt
      }
    val table = unique("lake.db.corpus")
    val metadata = s"/${uploaded.relativize(folder)}/metadata/v${versions.max}.metadata.json"
    val catalog = s"${Env.hdfs.uri}/warehouse/${table.split('.').drop(1).mkString("/")}/metadata"
    // Found under our catalog's name, the table still points at its own files.
    Env.fs.mkdirs(new HadoopPath(catalog))
    Data.overwrite(
      iceberg(create("id int")()),
      s"$catalog/v1.metadata.json",
      Files.readAllBytes(uploaded.resolve(metadata.drop(1))))

    val isParquet = dataFiles(table).forall(_.format.name == "PARQUET")
    if (folder.endsWith("iceberg_migrated_complex_test"))
      // Its name mapping is numbered differently from its schema, which iceberg-java cannot read.
      assertEquals(
        nativeRows(spark.table(table)),
        rowsOf(spark.read.parquet(dataFiles(table).map(_.location): _*)))
    else if (folder.endsWith("iceberg_v2_delete_equality_nulls") && !isIcebergBefore(12))
      // Iceberg 1.12 trusts the wrong size that the manifest records for the delete file.
      assertEquals(nativeRows(spark.table(table)), Seq("(1, 'str1')", "(4, 'str4')", "(null, 'str5')"))
    else {
      for (snapshot <- iceberg(table).snapshots.asScala.map(_.snapshotId)) {
        val query = s"SELECT *, _file, _pos FROM $table VERSION AS OF $snapshot"
        val formats =
          iceberg(table).newScan.useSnapshot(snapshot).planFiles.asScala.map(_.file.format.name).toSet
        if (formats.subsetOf(Set("PARQUET"))) check(query) else assertExplainsFallback("file-format")(query)
      }
      if (isParquet)
        spark
          .table(table)
          .columns
          .foreach(column => assert(checkFrame(spark.table(table).select(col(column))).nonEmpty))
    }
  }
}
