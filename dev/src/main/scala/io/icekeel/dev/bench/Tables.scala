package io.icekeel.dev.bench

import scala.util.Using

import io.icekeel.dev.{DeleteFiles, Tpch}
import org.apache.iceberg.spark.Spark3Util
import org.apache.spark.sql.{DataFrame, SparkSession}
import org.apache.spark.sql.functions.{col, expr, hash}

/** Builds the tables that the named cases need, with iceberg-java and its default properties. */
object Tables {
  private val Nested: String =
    """SELECT id,
      |  named_struct('code', pmod(hash(id), 1000), 'label', concat('label-', pmod(hash(id, 1), 5000)), 'score', pmod(hash(id, 2), 100000) / 100D) AS s,
      |  transform(sequence(1, 1 + pmod(hash(id, 3), 5)), n -> id * n) AS l,
      |  map('colour', pmod(hash(id, 4), 16), concat('size-', id % 4), pmod(hash(id, 5), 100)) AS m,
      |  transform(sequence(1, 1 + pmod(hash(id, 6), 3)), n -> named_struct('sku', concat('sku-', pmod(hash(id, n), 20000)), 'count', n)) AS ls
      |FROM range(0, 4000000, 1, 4)""".stripMargin

  private val Yearly: String = "PARTITIONED BY (years(l_shipdate))"
  private val MergeOnRead: String =
    "TBLPROPERTIES ('write.delete.mode'='merge-on-read', 'write.merge.mode'='merge-on-read', 'format-version'='3')"
  private val SmallKeys: Int = 200000

  /** Distinct strings of 36 characters, in four files. */
  private val WideValues: Long = 14000000

  def main(args: Array[String]): Unit =
    Using.resource(SparkSession.builder().config("spark.sql.datetime.java8API.enabled", true).getOrCreate()) {
      spark =>
        Cases.named(args.toSeq).flatMap(_.tables).distinct.foreach(ensure(spark, _))
    }

  /** The marker is set last, so a table whose build was cut short is built again. */
  private def ensure(spark: SparkSession, name: String): DataFrame = {
    val table = s"${Cases.Database}.$name"
    if (!spark.catalog
        .tableExists(table) || !Spark3Util.loadIcebergTable(spark, table).properties.containsKey("built")) {
      spark.sql(s"DROP TABLE IF EXISTS $table")
      build(spark, name, table)
      spark.sql(s"ALTER TABLE $table SET TBLPROPERTIES ('built'='true')")
      println(s"Built $name")
    }
    spark.table(table)
  }

  private def build(spark: SparkSession, name: String, table: String): Unit = {
    def create(rows: DataFrame, version: Int = 2): Unit =
      rows.writeTo(table).using("iceberg").tableProperty("format-version", version.toString).create()
    def createFrom(source: String, clauses: String, filter: String = ""): Unit = {
      ensure(spark, source)
      spark.sql(
        s"CREATE TABLE $table USING iceberg $clauses AS SELECT * FROM ${Cases.Database}.$source $filter")
    }
    def part: DataFrame = ensure(spark, "lineitem")
      .where("l_orderkey <= 4000000")
      .repartitionByRange(4, col("l_orderkey"))
      .sortWithinPartitions("l_orderkey", "l_linenumber")
    name match {
      case "lineitem" => create(Tpch.rows(spark, name, 3, 8))
      case "lineitem_tenth" => create(Tpch.rows(spark, "lineitem", 0.3, 8))
      case _ if name.startsWith(Cases.TpchPrefix) =>
        val tpchName = name.stripPrefix(Cases.TpchPrefix)
        val files = if (tpchName == "lineitem") 4 else if (tpchName == "orders") 2 else 1
        create(Tpch.rows(spark, tpchName, Cases.TpchScale.toDouble, files * ((Cases.TpchScale + 1) / 2)))
      case _ if name.startsWith("wide_") =>
        val width = name.stripPrefix("wide_").toInt
        val columns = (1 to width).map(n =>
          s"concat(lpad(hex(xxhash64(id, $n)), 16, '0'), lpad(string(id), 20, '-')) AS c$n")
        create(spark.range(0, WideValues / width, 1, 4).selectExpr(columns: _*))
      case "parts" => create(Tpch.rows(spark, "part", 3, 1))
      case "orders" => create(Tpch.rows(spark, name, 3, 4))
      case "part_copy" => create(part)
      case "yearly" => createFrom("part", Yearly)
      case "yearly_mor" => createFrom("part", s"$Yearly $MergeOnRead")
      case "yearly_small" => createFrom("part", Yearly, s"WHERE l_orderkey <= $SmallKeys")
      case "ordered_mor" =>
        createFrom("lineitem", MergeOnRead)
        spark.sql(s"ALTER TABLE $table WRITE ORDERED BY l_orderkey, l_linenumber")
      case "latest" =>
        val rows = ensure(spark, "lineitem").orderBy(col("l_orderkey").desc, col("l_linenumber")).limit(100)
        create(rows.withColumn("l_comment", expr("reverse(l_comment)")))
      case "feed" =>
        // A fifth of the keys are new.
        val rows = ensure(spark, "part").where(s"l_orderkey <= ${SmallKeys * 5 / 4}")
        val picked = rows.orderBy(hash(col("l_orderkey"), col("l_linenumber"))).limit(50000)
        create(picked.withColumn("l_comment", expr("reverse(l_comment)")).repartition(50))
      case "upserts" =>
        val rows = ensure(spark, "part").orderBy(hash(col("l_orderkey"), col("l_linenumber"))).limit(100000)
        val key =
          "if(row_number() OVER (ORDER BY hash(l_linenumber, l_orderkey)) <= 20000, -l_orderkey, l_orderkey)"
        create(rows.withColumn("l_orderkey", expr(key)).withColumn("l_comment", expr("reverse(l_comment)")))
      case "one_row" => create(ensure(spark, "part").limit(1))
      case "small_files_tenth" => create(ensure(spark, "part").limit(60000).repartition(60))
      case "part" => create(part)
      case "nested" => create(spark.sql(Nested))
      case "small_files" => create(ensure(spark, "part").limit(600000).repartition(600))
      case "position_deletes" | "deletion_vectors" | "compacted" =>
        create(part, if (name == "deletion_vectors") 3 else 2)
        spark.sql(s"ALTER TABLE $table SET TBLPROPERTIES ('write.delete.mode'='merge-on-read')")
        spark.sql(s"DELETE FROM $table WHERE pmod(hash(l_orderkey, l_linenumber), 10) = 0")
      case "equality_deletes" =>
        create(part)
        val keys = spark
          .sql(s"SELECT DISTINCT l_orderkey FROM $table ORDER BY hash(l_orderkey) LIMIT 100000")
          .collect()
        val iceberg = Spark3Util.loadIcebergTable(spark, table)
        iceberg.newRowDelta
          .addDeletes(DeleteFiles.equality(iceberg, Seq("l_orderkey"), keys.toSeq.map(_.toSeq)))
          .commit()
        spark.sql(s"REFRESH TABLE $table")
      case _ => sys.error(s"No table is named $name")
    }
  }

}
