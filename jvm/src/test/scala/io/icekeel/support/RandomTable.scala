package io.icekeel.support

import scala.collection.compat._
import scala.jdk.CollectionConverters._
import scala.util.Random

import io.icekeel.dev.DeleteFiles
import org.apache.spark.sql.Row
import org.apache.spark.sql.types._

/** A table of random columns and properties that Spark changes at random, with the plugin on or off. */
class RandomTable(
    suite: SqlSuite,
    random: Random,
    mostRows: Int = 700,
    namePrefixes: Seq[String] = Seq("c")) {
  import suite.{create, iceberg, latestFormat, spark, sql, withConf}

  val data = new RandomData(random, namePrefixes)
  import data.pick

  protected var version = pick(1, 2, 2, 3, 3).min(latestFormat)
  private val columns = data.struct(depth = pick(0, 2, 3), width = 6).fields.toSeq
  val table = create(s"id bigint, ${StructType(columns).toDDL}", catalog = pick("lake", "disk"))(
    "format-version" -> version,
    "write.parquet.compression-codec" -> pick("zstd", "snappy", "gzip", "lz4", "uncompressed"),
    "write.parquet.row-group-size-bytes" -> pick(500, 5000, 1000000),
    "write.parquet.page-row-limit" -> pick(7, 100, 20000),
    "write.parquet.dict-size-bytes" -> pick(64, 100000),
    "write.metadata.metrics.default" -> pick("none", "truncate(2)"),
    "write.delete.mode" -> (if (version == 1) "copy-on-write"
                            else pick("copy-on-write", "merge-on-read", "merge-on-read"))
  )
  val history = Seq.newBuilder[String]
  private var nextId = 0L

  /** Columns that a partition field or an equality delete names, which Iceberg cannot do without. */
  protected var pinned = Set("id")

  def schema: StructType = spark.table(table).schema

  /** Each field with its path and the struct that holds it. */
  private def fields(
      struct: StructType = schema,
      prefix: String = ""): Seq[(String, StructField, StructType)] = {
    def inside(ty: DataType, path: String): Seq[(String, StructField, StructType)] = ty match {
      case nested: StructType => fields(nested, s"$path.")
      case ArrayType(element, _) => inside(element, s"$path.element")
      case MapType(_, value, _) => inside(value, s"$path.value")
      case _ => Nil
    }
    struct.fields.toSeq.flatMap(field =>
      (prefix + quoted(field.name), field, struct) +: inside(field.dataType, prefix + quoted(field.name)))
  }

  def comparable: Seq[(String, DataType)] = fields().collect {
    case (path, field, _)
        if RandomData.isPrimitive(field.dataType) && !path.matches(".*\\.(element|value)\\..*") =>
      (path, field.dataType)
  }

  def execute(statement: String): Unit = {
    history += statement
    withConf("spark.icekeel.enabled" -> random.nextBoolean())(sql(statement))
  }

  def insert(): Unit = {
    val struct = schema
    val rows = Seq.fill(pick(1, 30, mostRows)) {
      nextId += 1
      Row.fromSeq(struct.map(field => if (field.name == "id") nextId else data.valueOrNull(field.dataType)))
    }
    spark.createDataFrame(rows.asJava, struct).createOrReplaceTempView("fresh")
    execute(s"INSERT INTO $table SELECT * FROM fresh")
  }

  private def evolve(): Unit = {
    val (path, field, holder) = pick(fields(): _*)
    // Iceberg 1.11 reads a struct as null once its first fields are all gone, so those stay.
    val canDrop = !pinned(path) && !holder.fields.sortBy(f => data.age(f.name)).headOption.contains(field)
    val change = (random.nextInt(5), field.dataType) match {
      case (0, _) if canDrop => s"DROP COLUMN $path"
      case (1, _) if !pinned(path) => s"RENAME COLUMN $path TO ${quoted(field.name + "x")}"
      // Spark 3.4 cannot move a field that lies in a list or a map.
      case (2, _) if spark.version >= "3.5" || !path.matches(".*\\.(element|value)\\..*") =>
        s"ALTER COLUMN $path FIRST"
      case (_, IntegerType) => s"ALTER COLUMN $path TYPE bigint"
      case (_, FloatType) => s"ALTER COLUMN $path TYPE double"
      case (_, decimal: DecimalType) if decimal.precision < 28 =>
        s"ALTER COLUMN $path TYPE decimal(${decimal.precision + 10}, ${decimal.scale})"
      case _ =>
        s"ADD COLUMN ${path.stripSuffix(quoted(field.name))}${quoted(data.name())} ${data.dataType(1).sql}"
    }
    execute(s"ALTER TABLE $table $change")
  }

  private def keyColumn(): Option[(String, DataType)] = {
    val candidates = comparable.filter { case (path, ty) =>
      !pinned(path) && !path.contains('.') && Seq(BooleanType, IntegerType, LongType, StringType).contains(ty)
    }
    val chosen = Option.when(candidates.nonEmpty)(pick(candidates: _*))
    pinned ++= chosen.map(_._1)
    chosen
  }

  def partition(): Unit = keyColumn().foreach { case (path, ty) =>
    execute(s"ALTER TABLE $table ADD PARTITION FIELD ${if (ty == BooleanType) path else s"bucket(2, $path)"}")
  }

  private def deleteKeys(): Unit = if (version > 1) {
    val (path, ty) = keyColumn().getOrElse(("id", LongType))
    val keys = Seq.fill(5)(Seq(data.valueOrNull(ty)))
    history += s"equality delete of $path in $keys"
    iceberg(table).newRowDelta
      .addDeletes(DeleteFiles.equality(iceberg(table), Seq(path.replace("`", "")), keys))
      .commit()
  }

  def filter(depth: Int): String = random.nextInt(if (depth == 0) 4 else 7) match {
    case 4 => s"(${filter(depth - 1)} AND ${filter(depth - 1)})"
    case 5 => s"(${filter(depth - 1)} OR ${filter(depth - 1)})"
    case 6 => s"NOT ${filter(depth - 1)}"
    case leaf =>
      // Iceberg's own pruning of floats does not follow Spark's order. `ScanSuite` holds ours to Spark's.
      val (path, ty) = pick(
        comparable.filterNot(column => Seq(FloatType, DoubleType).contains(column._2)): _*)
      if (leaf == 0) s"($path IS NULL)"
      else if (leaf == 1) s"($path IN (${data.literal(ty)}, ${data.literal(ty)}))"
      else s"($path ${pick("<", "<=", "=", "!=", ">", ">=", "<=>")} ${data.literal(ty)})"
  }

  def quoted(name: String): String = if (name.matches("[a-z]\\w*")) name else s"`$name`"

  def change(): Unit = pick[() => Unit](
    insert _,
    insert _,
    evolve _,
    evolve _,
    evolve _,
    partition _,
    deleteKeys _,
    () => execute(s"DELETE FROM $table WHERE id % ${pick(2, 3, 17)} = 1 AND id > ${random.nextLong(nextId)}")
  )()

  /** Prints what was done to the table if `body` fails. */
  def explained(body: => Unit): Unit =
    try body
    catch {
      case failure: Throwable =>
        println(s"${StructType(columns).toDDL}\n${history.result().mkString("\n")}")
        throw failure
    }
}
