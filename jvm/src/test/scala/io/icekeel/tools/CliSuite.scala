package io.icekeel.tools

import java.nio.file.Files

import scala.jdk.CollectionConverters._

import io.icekeel.dev.DeleteFiles
import io.icekeel.support.{Data, Env, Programs, SqlSuite}
import munit.Location
import org.apache.hadoop.fs.Path

/** The command line's answers over tables that Java wrote, against Java's. */
class CliSuite extends SqlSuite {
  private lazy val programs = new Programs(Env.hdfs.clientSettings)

  private def run(format: String, query: String) =
    programs.cli(
      "sql",
      "--warehouse",
      s"${Env.hdfs.uri}/warehouse",
      "--format",
      format,
      query.replace("lake.", ""))

  /** Spark reads the JSON back as the query's own types. */
  private def agree(query: String, inSpark: Option[String] = None)(implicit at: Location): Unit = off {
    val (expected, file) = (sql(inSpark.getOrElse(query)), Env.scratch().resolve("rows.json"))
    Files.write(file, run("json", query).lines.asJava)
    assert(!expected.isEmpty)
    assertEquals(
      rowsOf(spark.read.schema(expected.schema).option("mode", "FAILFAST").json(s"file:$file")),
      rowsOf(expected))
  }

  test("every type") {
    val table = createAs(Data.primitives(500))()
    agree(s"SELECT id, bool, tiny, i, l, f, d, d9, d18, d19, d38, day, ntz, few, many, nothing FROM $table")
    agree(s"SELECT id, ts FROM $table WHERE ts BETWEEN TIMESTAMP '1700-01-01' AND TIMESTAMP '2200-01-01'")
    agree(s"SELECT id, bin FROM $table", Some(s"SELECT id, lower(hex(bin)) AS bin FROM $table"))
    agree(s"SELECT few, count(*) AS n, sum(d9 * 2) AS total FROM $table WHERE d18 > 0.05 GROUP BY few")
    val nested = createAs(Data.Nested)()
    agree(s"SELECT id, s, l, m FROM $nested")
    assertEquals(run("csv", s"SELECT * FROM $nested").lines.size, 2001)
    assertEquals(
      run("json", s"SELECT deep FROM $nested WHERE id = 2").lines,
      Seq("""{"deep":[{"{k: true}":[[2,null],[],null]},{}]}"""))
  }

  for (version <- Seq(2, 3)) test(s"deletes and evolution, in format version $version") {
    val table = createAs(
      "SELECT int(id) AS id, int(id % 3) AS p, concat('x', id % 2) AS `1 odd`, id * 2 AS a, id * 3 AS b FROM range(3000)",
      "PARTITIONED BY (p, `1 odd`)")(
      Data.SmallGroups ++ Seq(
        "format-version" -> version,
        "write.delete.mode" -> "merge-on-read",
        "write.delete.granularity" -> "partition"): _*)
    byJava(
      s"ALTER TABLE $table ALTER COLUMN p TYPE bigint",
      s"ALTER TABLE $table ALTER COLUMN id TYPE bigint")
    byJava(s"DELETE FROM $table WHERE id % 7 = 0", s"DELETE FROM $table WHERE id % 11 = 0")
    val partition = dataFiles(table).head.partition
    iceberg(table).newRowDelta
      .addDeletes(DeleteFiles.equality(iceberg(table), Seq("a"), (0L to 400L).map(Seq(_)), Some(partition)))
      .commit()
    byJava(
      s"INSERT INTO $table SELECT id, id % 3, concat('x', id % 2), id, id FROM range(100)",
      s"ALTER TABLE $table DROP PARTITION FIELD p",
      s"ALTER TABLE $table DROP PARTITION FIELD `1 odd`"
    )
    iceberg(table).newRowDelta
      .addDeletes(DeleteFiles.equality(iceberg(table), Seq("b"), Seq(Seq(9L), Seq(3000L))))
      .commit()
    byJava(Seq("a TO c", "b TO a", "c TO b").map(swap =>
      s"ALTER TABLE $table RENAME COLUMN $swap") :+ s"ALTER TABLE $table ADD COLUMN c string": _*)
    for (filter <- Seq(
        "true",
        "a > 8000 AND id < 5000000000",
        "p = 1 AND c IS NULL AND b IN (2, 8, 20, 5996)"))
      agree(s"SELECT * FROM $table WHERE $filter")
    agree(s"SELECT count(*) AS n FROM $table")
  }

  test("files without field ids, and a file that the filter rules out is not opened") {
    val (table, folder) =
      (create("id bigint, s struct<a: int, b: string>")(), s"${Env.hdfs.uri}/${unique("plain")}")
    sql("SELECT named_struct('b', string(id), 'a', int(id)) AS s, id FROM range(10)")
      .coalesce(1)
      .write
      .parquet(folder)
    Data.mapNames(iceberg(table))
    Data.register(iceberg(table), Env.fs.globStatus(new Path(folder, "*.parquet")).head.getPath.toString, 10)
    byJava(s"INSERT INTO $table VALUES (100, NULL)")
    agree(s"SELECT * FROM $table")
    val lost = dataFiles(table).filterNot(_.location.startsWith(folder)).head.location
    Env.fs.delete(new Path(lost), false)
    assertEquals(run("csv", s"SELECT count(*) AS n FROM $table WHERE id < 50").lines, Seq("n", "10"))
    assertMentions(run("csv", s"SELECT * FROM $table").failure, lost, "does not exist")
  }

  test("a table of another format, or of a Hive catalog") {
    assertMentions(
      run("csv", s"SELECT * FROM ${createAs("SELECT 1 AS id")("write.format.default" -> "orc")}").failure,
      "ORC")
    sql("CREATE NAMESPACE IF NOT EXISTS spark_catalog.db")
    val hive = createAs("SELECT 1 AS id", catalog = "spark_catalog")()
    byJava(s"INSERT INTO $hive VALUES (2)")
    agree(s"SELECT * FROM '${iceberg(hive).location}'", Some(s"SELECT * FROM $hive"))
  }
}
