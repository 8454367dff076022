package io.icekeel.exchange

import scala.jdk.CollectionConverters._
import scala.util.Random

import io.icekeel.support.{LayoutChecks, RandomData}
import org.apache.iceberg.types.Conversions
import org.apache.spark.sql.Row
import org.apache.spark.sql.types._

/** Random specs, sort orders, distributions, partition counts and caps on twin tables. */
class RandomLayoutsSuite extends LayoutChecks {
  for (seed <- seeds) test(s"seed $seed")(run(new Random(seed * 15485863L)))

  private def transforms(field: StructField): Seq[String] = field.dataType match {
    case BooleanType => Seq(field.name)
    case IntegerType | LongType | _: DecimalType | BinaryType => Seq(s"bucket(3, ${field.name})")
    case StringType => Seq(s"bucket(4, ${field.name})", s"truncate(1, ${field.name})")
    case DateType | TimestampType | TimestampNTZType => Seq(s"bucket(2, ${field.name})")
    case _ => Nil
  }

  private def run(random: Random): Unit = {
    val data = new RandomData(random)
    import data.pick
    val schema = StructType(StructField("id", LongType) +: (data.struct(3, 3) ++ data.struct(0, 4)))
    val rows = (0L until pick(3, 700, 9000)).map(id =>
      Row.fromSeq(id +: schema.tail.map(field => data.valueOrNull(field.dataType))))
    spark.createDataFrame(rows.asJava, schema).createOrReplaceTempView("fresh")
    val source = pick(() => "fresh", () => createAs("TABLE fresh", catalog = "disk")())()

    val spec = random.shuffle(schema.map(transforms).filter(_.nonEmpty)).take(pick(0, 1, 2)).map(pick(_: _*))
    val keys =
      random.shuffle(schema.filter(field => RandomData.isPrimitive(field.dataType))).take(pick(1, 2, 3))
    val order = keys.map(key =>
      s"${pick(Seq.fill(3)(key.name) ++ transforms(key): _*)} ${pick("ASC", "DESC")} NULLS ${pick("FIRST", "LAST")}")
    val isOrdered = spec.isEmpty || random.nextInt(4) > 0
    val mode = if (spec.isEmpty) pick("range", "range", "none") else pick("range", "hash", "none")
    val layout = if (spec.isEmpty) "" else spec.mkString("PARTITIONED BY (", ", ", ")")
    val twins = new Twins(create(schema.toDDL, layout, "disk")("write.metadata.metrics.default" -> "full"))
    if (isOrdered) twins.alter(s"WRITE ORDERED BY ${order.mkString(", ")}")
    twins.alter(
      s"SET TBLPROPERTIES ('write.distribution-mode'='$mode', 'write.spark.fanout.enabled'='false')")

    val tab = withConf(
      "spark.sql.shuffle.partitions" -> pick(1, 3, 17),
      "spark.sql.adaptive.enabled" -> pick(true, false),
      "spark.icekeel.verify.fraction" -> pick(0.0, 0.5, 1.0),
      "spark.icekeel.memory.limit" -> spark.conf.get("spark.icekeel.memory.limit", pick("96m", "1g"))
    )(writeBoth(twins)(table => s"INSERT INTO $table SELECT * FROM $source"))
    assertNative(tab, Seq("Sort") ++ Seq("Exchange").filter(_ => mode != "none"): _*)
    if (isOrdered) assertFilesSorted(twins.ours)
    assertIdsBounded(twins.ours)
  }

  private def assertIdsBounded(table: String): Unit = {
    val found = off(
      sql(s"SELECT _file, min(id), max(id), count(*) FROM $table GROUP BY 1 ORDER BY 1").collect())
    val recorded = dataFiles(table).map { file =>
      val bounds = Seq(file.lowerBounds, file.upperBounds).map(bounds =>
        Conversions.fromByteBuffer[Any](iceberg(table).schema.findType(1), bounds.get(1)))
      Row.fromSeq(file.location +: bounds :+ file.recordCount)
    }
    assertEquals(recorded, found.toSeq)
  }
}
