package io.icekeel.dev.bench

import scala.jdk.CollectionConverters._

import io.icekeel.dev.Tpch
import org.apache.iceberg.spark.Spark3Util
import org.apache.spark.sql.{DataFrame, SparkSession}
import org.apache.spark.sql.types.MapType

/** `first` is the ratio to reach first, and `table` is the one that the case reads. */
sealed abstract class Case(val name: String, val first: Double, val table: Option[String]) {
  protected def source: String = s"${Cases.Database}.${table.get}"

  def tables: Seq[String] = table.toSeq

  /** Those of a busy executor of Spark's default size. They hold for a whole run. */
  def settings: Map[String, String] =
    if (table.exists(_.startsWith("wide_")))
      Map("spark.master" -> "local[4]", "spark.icekeel.memory.limit" -> "192m")
    else Map.empty

  /** Whether a page of each column is more than a task's share, so that Java may read and send them. */
  def mayUseNet: Boolean = table.exists(Set("wide_140", "wide_1000"))

  /** The part that is timed. */
  def run(spark: SparkSession): Unit

  /** Puts things back as they were before `run`. */
  def reset(spark: SparkSession): Unit = ()

  /** After a `run`. Every engine must give the same. */
  def answer(spark: SparkSession): String

  /** The table that `run` writes. */
  def target: Option[String] = None

  /** If not, it writes only deletes, which is iceberg-java's work. */
  def writesData: Boolean = target.nonEmpty

  protected def checksum(rows: DataFrame): String = {
    val columns =
      rows.schema.map(c => if (c.dataType.isInstanceOf[MapType]) s"map_entries(${c.name})" else c.name)
    rows.selectExpr("count(*)", s"sum(bigint(hash(${columns.mkString(", ")})))").head().mkString("/")
  }
}

final class FullScan(name: String, first: Double, table: String) extends Case(name, first, Some(table)) {
  override def run(spark: SparkSession): Unit =
    spark.table(source).write.format("noop").mode("overwrite").save()

  override def answer(spark: SparkSession): String = checksum(spark.table(source))
}

sealed abstract class Collected(name: String, first: Double, table: String)
    extends Case(name, first, Some(table)) {
  protected def statement: String

  private var rows: Seq[String] = Nil

  override def run(spark: SparkSession): Unit = rows = spark.sql(statement).collect().toSeq.map(_.toString)

  override def answer(spark: SparkSession): String = s"${rows.size}/${rows.sorted.hashCode}"
}

final class Query(name: String, first: Double, select: String, rest: String, table: String = "lineitem")
    extends Collected(name, first, table) {
  override protected def statement: String = s"SELECT $select FROM $source $rest"
}

/** `other` is the second table. */
final class Join(name: String, first: Double, other: String, select: String, rest: String)
    extends Collected(name, first, "lineitem") {
  override def tables: Seq[String] = super.tables :+ other

  override protected def statement: String =
    s"SELECT $select FROM $source JOIN ${Cases.Database}.$other $rest"
}

/** The latest line for each value of `key`. */
final class LatestRows(name: String, key: String) extends Collected(name, 1, "part") {
  override protected def statement: String =
    s"""SELECT count(*), max(l_comment), sum(l_extendedprice) FROM (
       |  SELECT *, row_number() OVER (PARTITION BY $key ORDER BY l_shipdate DESC, l_orderkey, l_linenumber) AS place FROM $source)
       |WHERE place = 1""".stripMargin
}

/** Every row is a group of its own, so a partial aggregate gains nothing. */
final class UniqueGroups extends Collected("unique-groups", 1, "part") {
  override protected def statement: String =
    s"SELECT count(*), max(total) FROM (SELECT sum(l_quantity) AS total FROM $source GROUP BY l_orderkey, l_linenumber)"
}

final class TpchQuery(number: Int) extends Collected(s"tpch-$number", 1, Cases.TpchPrefix + "lineitem") {
  override protected def statement: String = Tpch.query(number)

  override def tables: Seq[String] = Tpch.tables.map(Cases.TpchPrefix + _)

  override def reset(spark: SparkSession): Unit =
    Tpch.register(spark, s"${Cases.Database}.${Cases.TpchPrefix}")
}

sealed abstract class WriteCase(name: String, first: Double, table: Option[String])
    extends Case(name, first, table) {

  /** Read by iceberg-java, whichever engine wrote it. */
  override def answer(spark: SparkSession): String = {
    val plain = spark.newSession()
    Seq("spark.icekeel.enabled", "spark.comet.enabled").foreach(plain.conf.set(_, false))
    checksum(plain.table(target.get))
  }
}

final class CreateAs(
    name: String,
    first: Double,
    table: Option[String],
    clauses: String = "",
    query: Option[String] = None)
    extends WriteCase(name, first, table) {
  override val target: Option[String] = Some(s"${Cases.Database}.written")

  override def run(spark: SparkSession): Unit =
    spark.sql(
      s"CREATE TABLE ${target.get} USING iceberg $clauses AS ${query.getOrElse(s"SELECT * FROM $source")}")

  override def reset(spark: SparkSession): Unit = spark.sql(s"DROP TABLE IF EXISTS ${target.get}")
}

/** `layout` is the clauses of the new table, and `order` its sort order. */
final class Insert(
    name: String,
    first: Double,
    layout: String,
    order: Option[String],
    query: String = "SELECT * FROM %s")
    extends WriteCase(name, first, Some("part")) {
  override val target: Option[String] = Some(s"${Cases.Database}.written")

  override def run(spark: SparkSession): Unit =
    spark.sql(s"INSERT INTO ${target.get} ${query.format(source)}")

  override def reset(spark: SparkSession): Unit = {
    spark.sql(s"DROP TABLE IF EXISTS ${target.get}")
    spark.sql(s"CREATE TABLE ${target.get} USING iceberg $layout AS ${query.format(source)} LIMIT 0")
    order.foreach(keys => spark.sql(s"ALTER TABLE ${target.get} WRITE ORDERED BY $keys"))
  }
}

/** As an [[Insert]], from the files of `part` read as plain Parquet. */
final class Load(name: String, first: Double, layout: String) extends WriteCase(name, first, None) {
  private val insert: Insert = new Insert(name, first, layout, None)

  override def tables: Seq[String] = insert.tables

  override def target: Option[String] = insert.target

  override def run(spark: SparkSession): Unit =
    spark.sql(s"INSERT INTO ${target.get} SELECT * FROM plain_files")

  override def reset(spark: SparkSession): Unit = {
    insert.reset(spark)
    val location = Spark3Util.loadIcebergTable(spark, s"${Cases.Database}.part").location
    spark.read.parquet(s"$location/data").createOrReplaceTempView("plain_files")
  }
}

/** Changes a table, which is then rolled back. `sources` are the other tables that it reads. */
sealed abstract class ChangeCase(name: String, first: Double, table: String, sources: Seq[String])
    extends WriteCase(name, first, Some(table)) {
  override def target: Option[String] = Some(source)

  override def tables: Seq[String] = table +: sources

  /** A table is built with one snapshot, and "compacted" with a second of deletes. */
  override def reset(spark: SparkSession): Unit = {
    val iceberg = Spark3Util.loadIcebergTable(spark, source)
    iceberg.refresh()
    val (built, changes) =
      iceberg.snapshots.asScala.toSeq.map(_.snapshotId).splitAt(if (table == "compacted") 2 else 1)
    if (changes.nonEmpty) {
      iceberg.manageSnapshots.rollbackTo(built.last).commit()
      changes.foldLeft(iceberg.expireSnapshots)(_.expireSnapshotId(_)).commit()
    }
  }
}

/** `statement` takes the table's name. */
final class Change(
    name: String,
    first: Double,
    table: String,
    sources: Seq[String] = Nil,
    override val writesData: Boolean = true)(statement: String => String)
    extends ChangeCase(name, first, table, sources) {
  override def run(spark: SparkSession): Unit = spark.sql(statement(source))
}

/**
 * Streams the files of `feed` one at a time. `statement` takes the names of the table and of a micro-batch.
 */
final class StreamedChange(name: String, first: Double, table: String, feed: String)(
    statement: (String, String) => String)
    extends ChangeCase(name, first, table, Seq(feed)) {
  override def run(spark: SparkSession): Unit = {
    val merge: (DataFrame, Long) => Unit = (batch, _) => {
      batch.dropDuplicates("l_orderkey", "l_linenumber").createOrReplaceTempView("micro_batch")
      batch.sparkSession.sql(statement(source, "micro_batch"))
    }
    val rows =
      spark.readStream.option("streaming-max-files-per-micro-batch", 1).table(s"${Cases.Database}.$feed")
    val stream = rows.writeStream.foreachBatch(merge).start()
    try stream.processAllAvailable()
    finally stream.stop()
  }
}
