package io.icekeel.read

import scala.collection.compat._
import scala.jdk.CollectionConverters._
import scala.util.{Random, Try}

import io.icekeel.dev.{DeleteFiles, SqlTab}
import io.icekeel.support.{RandomData, SqlSuite}
import org.apache.spark.sql.{DataFrame, Row}
import org.apache.spark.sql.types._

/** Random tables, changes and queries, with the plugin on and off. Each test is named for its seed. */
class DifferentialSuite extends SqlSuite {
  for (seed <- seeds) test(s"seed $seed")(new Scenario(new Random(seed * 7919L)).run())

  private final class Scenario(random: Random) {
    private val data = new RandomData(random)
    import data.pick

    private val version = pick(1, 2, 2, 3, 3).min(latestFormat)
    private val columns = data.struct(depth = pick(0, 2, 3), width = 6).fields.toSeq
    private val table = create(s"id bigint, ${StructType(columns).toDDL}", catalog = pick("lake", "disk"))(
      "format-version" -> version,
      "write.parquet.compression-codec" -> pick("zstd", "snappy", "gzip", "lz4", "uncompressed"),
      "write.parquet.row-group-size-bytes" -> pick(500, 5000, 1000000),
      "write.parquet.page-row-limit" -> pick(7, 100, 20000),
      "write.parquet.dict-size-bytes" -> pick(64, 100000),
      "write.metadata.metrics.default" -> pick("none", "truncate(2)"),
      "write.delete.mode" -> (if (version == 1) "copy-on-write"
                              else pick("copy-on-write", "merge-on-read", "merge-on-read"))
    )
    private val history = Seq.newBuilder[String]
    private var nextId = 0L

    /** Columns that a partition field or an equality delete names, which Iceberg cannot do without. */
    private var pinned = Set("id")

    private def schema: StructType = spark.table(table).schema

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
        (prefix + field.name, field, struct) +: inside(field.dataType, prefix + field.name))
    }

    private def comparable: Seq[(String, DataType)] = fields().collect {
      case (path, field, _)
          if RandomData.isPrimitive(field.dataType) && !path.matches(".*\\.(element|value)\\..*") =>
        (path, field.dataType)
    }

    private def execute(statement: String): Unit = {
      history += statement
      withConf("spark.icekeel.enabled" -> random.nextBoolean())(sql(statement))
    }

    private def insert(): Unit = {
      val struct = schema
      val rows = Seq.fill(pick(1, 30, 700)) {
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
        case (1, _) if !pinned(path) => s"RENAME COLUMN $path TO ${field.name}x"
        case (2, _) => s"ALTER COLUMN $path FIRST"
        case (_, IntegerType) => s"ALTER COLUMN $path TYPE bigint"
        case (_, FloatType) => s"ALTER COLUMN $path TYPE double"
        case (_, decimal: DecimalType) if decimal.precision < 28 =>
          s"ALTER COLUMN $path TYPE decimal(${decimal.precision + 10}, ${decimal.scale})"
        case _ => s"ADD COLUMN ${path.stripSuffix(field.name)}${data.name()} ${data.dataType(1).sql}"
      }
      execute(s"ALTER TABLE $table $change")
    }

    private def keyColumn(): Option[(String, DataType)] = {
      val candidates = comparable.filter { case (path, ty) =>
        !pinned(path) && !path.contains('.') && Seq(BooleanType, IntegerType, LongType, StringType).contains(
          ty)
      }
      val chosen = Option.when(candidates.nonEmpty)(pick(candidates: _*))
      pinned ++= chosen.map(_._1)
      chosen
    }

    private def partition(): Unit = keyColumn().foreach { case (path, ty) =>
      execute(
        s"ALTER TABLE $table ADD PARTITION FIELD ${if (ty == BooleanType) path else s"bucket(2, $path)"}")
    }

    private def deleteKeys(): Unit = if (version > 1) {
      val (path, ty) = keyColumn().getOrElse(("id", LongType))
      val keys = Seq.fill(5)(Seq(data.valueOrNull(ty)))
      history += s"equality delete of $path in $keys"
      iceberg(table).newRowDelta.addDeletes(DeleteFiles.equality(iceberg(table), Seq(path), keys)).commit()
    }

    private def filter(depth: Int): String = random.nextInt(if (depth == 0) 4 else 7) match {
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

    /** Returns whether iceberg-java could answer too. */
    private def query(): Boolean = {
      val extras = Seq("_pos", "_file", "_spec_id") ++ comparable.map(_._1)
      val selected =
        if (random.nextBoolean()) Seq("*")
        else random.shuffle(schema.fieldNames.toSeq ++ extras).take(1 + random.nextInt(4))
      val (condition, splitSize) = (if (random.nextBoolean()) "true" else filter(2), pick(2000, 100000000))
      history += s"SELECT ${selected.mkString(", ")} WHERE $condition, split at $splitSize"
      def frame: DataFrame = spark.read
        .option("split-size", splitSize)
        .option("file-open-cost", 0)
        .table(table)
        .where(condition)
        .selectExpr(selected: _*)
      val limits = Seq(
        "spark.icekeel.scan.batchRows" -> pick(5, 4096),
        "spark.icekeel.scan.batchBytes" -> pick("2k", "32m"))
      val (rows, tab) = SqlTab.during(spark)(withConf(limits: _*)(rowsOf(frame)))
      // The optimiser drops a scan whose filter cannot hold.
      if (tab.has("BatchScan ")) assertNativeScans(tab)
      val expected = Try(off(rowsOf(frame)))
      expected.fold(
        error => println(s"iceberg-java failed: ${error.toString.take(300)}"),
        assertEquals(rows, _))
      expected.isSuccess
    }

    def run(): Unit =
      try {
        insert()
        val compared = Seq.fill(4) {
          for (_ <- 1 to 3)
            pick[() => Unit](
              insert _,
              insert _,
              evolve _,
              evolve _,
              evolve _,
              partition _,
              deleteKeys _,
              () =>
                execute(
                  s"DELETE FROM $table WHERE id % ${pick(2, 3, 17)} = 1 AND id > ${random.nextLong(nextId)}")
            )()
          Seq(query(), query())
        }
        assert(compared.flatten.contains(true), "iceberg-java answered no query")
      } catch {
        case failure: Throwable =>
          println(s"${StructType(columns).toDDL}\n${history.result().mkString("\n")}")
          throw failure
      }
  }
}
