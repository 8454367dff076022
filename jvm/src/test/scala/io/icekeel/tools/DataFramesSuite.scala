package io.icekeel.tools

import java.nio.file.{Files, Path}

import io.icekeel.dev.{DeleteFiles, StockSpark}
import io.icekeel.support.Env

/** The manual's recipes, on HDFS, from the wheel in an environment that has only what the wheel asks for. */
class DataFramesSuite extends NoJvmChecks {
  private def run(script: String): Seq[String] =
    new programs.Running(
      Seq(s"${StockSpark.exported("ICEKEEL_FRESH_PYTHON")}/bin/python", "-I", "-c", script)).lines

  test("pandas, Polars, DuckDB and Daft read a table with each kind of delete") {
    val table = createAs(
      "SELECT id, element_at(array('Oslo', 'Lima'), int(id % 2) + 1) AS city, id % 50 AS total, array(string(id)) AS notes FROM range(30000)")(
      "write.delete.mode" -> "merge-on-read")
    byJava(s"DELETE FROM $table WHERE id % 7 = 0")
    iceberg(table).newRowDelta
      .addDeletes(DeleteFiles.equality(iceberg(table), Seq("total"), Seq(Seq(49L))))
      .commit()
    val page = Files.readString(Path.of("docs/dataframes.md"))
    val recipes = "(?s)```python\n(.*?)```".r.findAllMatchIn(page).map(_.group(1)).mkString("\n")
    val script = recipes
      .replace("hdfs://cluster/warehouse", s"${Env.hdfs.uri}/warehouse")
      .replace("db.orders", table.stripPrefix("lake."))
    val expected = off(sql(s"SELECT sum(total) FROM $table WHERE city = 'Oslo'").head().getLong(0))
    assertEquals(run(script), Seq.fill(5)(expected.toString))
  }

  test("it appends to a table that is partitioned by day, and reads another catalog's table") {
    val table = createAs("SELECT 1L AS id, timestamp'2026-01-01' AS ts", "PARTITIONED BY (days(ts))")()
    sql("CREATE NAMESPACE IF NOT EXISTS spark_catalog.db")
    val hive = createAs("SELECT 7L AS id", catalog = "spark_catalog")()
    val metadata =
      off(sql(s"SELECT max_by(file, timestamp) FROM $hive.metadata_log_entries").head().getString(0))
    val script =
      s"""import icekeel
         |from pyiceberg.table import StaticTable
         |catalog = icekeel.HadoopCatalog("lake")
         |table = catalog.load_table(${at(table)})
         |table.append(table.scan().to_arrow())
         |other = StaticTable.from_metadata("$metadata", {"py-io-impl": "icekeel.HadoopFileIO"})
         |print(catalog.read(other).to_arrow().to_pylist())""".stripMargin
    assertEquals(run(script), Seq("[{'id': 7}]"))
    assertEquals(check(s"SELECT * FROM $table").size, 2)
  }
}
