package io.icekeel.tools

import java.nio.file.Path

import io.icekeel.support.{Env, Programs, SqlSuite}
import munit.Location
import org.apache.spark.sql.DataFrame

/** Compares the rows of the command line and of Python with Java's. They come back in Parquet files. */
trait NoJvmChecks extends SqlSuite {
  lazy val programs = new Programs(Env.hdfs.clientSettings)

  def at(table: String): String = s"'${iceberg(table).location}'"

  def assertHolds(file: Path, expected: => DataFrame, clue: Any)(implicit here: Location): Unit =
    off(
      assertEquals(rowsOf(spark.read.schema(expected.schema).parquet(s"file:$file")), rowsOf(expected), clue))

  def byCli(query: String): Path = {
    val file = Env.scratch().resolve("rows.parquet")
    programs.cli("sql", "--format=parquet", s"--output=$file", query).lines
    file
  }

  /** Each call is one of `catalog`, in Python. */
  def byPython(calls: Seq[String]): Seq[Path] = {
    val files = calls.map(_ => Env.scratch().resolve("rows.parquet"))
    val lines =
      calls.zip(files).map { case (call, file) => s"pq.write_table(catalog.$call.to_arrow(), '$file')" }
    programs.python("/", ("import pyarrow.parquet as pq" +: lines).mkString("\n")).lines
    files
  }

  /** `query` has `%s` for the table, and means the same in both dialects. */
  def agreeOn(table: String, query: String = "SELECT * FROM %s")(implicit here: Location): Unit = {
    assert(off(!sql(query.replace("%s", table)).isEmpty), query)
    assertHolds(byCli(query.replace("%s", at(table))), sql(query.replace("%s", table)), query)
  }
}
