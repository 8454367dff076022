package io.icekeel

import scala.io.Source

import io.icekeel.dev.StockSpark
import io.icekeel.support.{Env, SqlSuite}
import org.apache.iceberg.encryption.OpenKeys

class CatalogSuite extends SqlSuite {
  private def exercise(catalog: String): Unit = {
    val table = s"$catalog.${unique("ns")}.t"
    sql(s"CREATE NAMESPACE ${table.stripSuffix(".t")}")
    writeNatively(
      s"CREATE TABLE $table USING iceberg PARTITIONED BY (p) TBLPROPERTIES ('write.delete.mode'='merge-on-read') AS SELECT id, id % 2 AS p FROM range(10)")
    writeNatively(s"INSERT INTO $table VALUES (10, 0)")
    byJava(s"DELETE FROM $table WHERE id = 3")
    assertEquals(check(s"SELECT * FROM $table").size, 10)
    assert(dataFiles(table).forall(_.location.startsWith("hdfs://")))
  }

  private def withProperties(properties: (String, String)*)(body: String => Unit): Unit = {
    val name = unique("catalog")
    withConf(Env.catalog(name, properties: _*).toSeq: _*)(body(name))
  }

  test("the Hive metastore through SparkSessionCatalog")(exercise("spark_catalog"))

  test("the Hive metastore through SparkCatalog")(withProperties("type" -> "hive")(exercise))

  test("a migrated Hive table") {
    val table = unique("default.migrated")
    sql(
      s"CREATE TABLE $table (id int, l array<string>, t timestamp) PARTITIONED BY (p string) STORED AS PARQUET")
    sql(
      s"INSERT INTO $table PARTITION (p = 'x') VALUES (1, array('a', NULL), TIMESTAMP '9999-01-01'), (2, NULL, NULL)")
    val before = rowsOf(spark.table(table))
    byJava(s"CALL spark_catalog.system.migrate('$table')")
    assertEquals(check(s"SELECT * FROM $table"), before)
  }

  test("an encrypted table stays with Java") {
    needsIceberg(11)
    withProperties("type" -> "hive", "encryption.kms-impl" -> classOf[OpenKeys].getName) { catalog =>
      val table = unique(s"$catalog.default.secret")
      sql(
        s"CREATE TABLE $table (id int) USING iceberg TBLPROPERTIES ('format-version'='3', 'encryption.key-id'='k')")
      assertFallback("table-encryption")(sql(s"INSERT INTO $table VALUES (1)"))
      checkDeclined("table-encryption")(s"SELECT * FROM $table")
    }
  }

  private def database: String = s"jdbc:sqlite:${Env.scratch()}/catalog.db"

  test("JDBC")(
    withProperties("type" -> "jdbc", "uri" -> database, "warehouse" -> s"${Env.hdfs.uri}/jdbc")(exercise))

  test("REST") {
    val classPath =
      s"${StockSpark.exported("REST_CATALOG_LIBS")}/*:${StockSpark.exported("SPARK_HOME")}/jars/*"
    val server = new ProcessBuilder(
      "java",
      "-cp",
      classPath,
      "dev/rest-catalog/RestCatalog.java",
      database,
      s"${Env.hdfs.uri}/rest")
      .redirectError(Env.scratch().resolve("server.log").toFile)
      .start()
    try
      withProperties(
        "type" -> "rest",
        "uri" -> Source.fromInputStream(server.getInputStream).getLines().next())(exercise)
    finally server.destroy()
  }
}
