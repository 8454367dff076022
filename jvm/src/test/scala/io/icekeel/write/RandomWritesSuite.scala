package io.icekeel.write

import scala.jdk.CollectionConverters._
import scala.util.Random

import io.icekeel.support.{RandomData, TwinSuite}
import org.apache.spark.sql.Row
import org.apache.spark.sql.types._

/** Random schemas, specs, properties and statements on twin tables. Each test is named for its seed. */
class RandomWritesSuite extends TwinSuite {
  for (seed <- seeds) test(s"seed $seed")(run(new Random(seed * 104729L)))

  private def transforms(field: StructField): Seq[String] = {
    val (name, bucket) = (field.name, s"bucket(3, ${field.name})")
    field.dataType match {
      case BooleanType => Seq(name)
      case IntegerType | LongType | _: DecimalType => Seq(bucket, s"truncate(1000000000, $name)")
      case StringType | BinaryType => Seq(bucket, s"truncate(1, $name)")
      case DateType | TimestampType | TimestampNTZType => Seq(bucket, s"years($name)")
      case _ => Nil
    }
  }

  private def run(random: Random): Unit = {
    val data = new RandomData(random)
    import data.pick
    val schema = StructType(StructField("id", LongType) +: (data.struct(3, 4) ++ data.struct(0, 3)))
    val version = pick(1, 2, 3, 3).min(latestFormat)
    val mode = if (version == 1) "copy-on-write" else pick("copy-on-write", "merge-on-read")
    val properties = Seq[(String, Any)](
      "format-version" -> version,
      "write.update.mode" -> mode,
      "write.merge.mode" -> mode,
      "write.spark.fanout.enabled" -> pick(true, false),
      // Before 1.9, iceberg-java records the bounds of floats in that mode too.
      "write.metadata.metrics.default" -> pick(
        if (isIcebergBefore(9)) "truncate(1)" else "counts",
        "truncate(2)",
        "full"),
      "write.parquet.compression-codec" -> pick("zstd", "snappy", "gzip", "uncompressed"),
      "write.parquet.row-group-size-bytes" -> pick(500, 1000000),
      "write.parquet.page-row-limit" -> pick(7, 20000),
      "write.parquet.page-size-bytes" -> pick(64, 1000000),
      "write.parquet.dict-size-bytes" -> pick(64, 100000)
    )
    val twins = new Twins(create(schema.toDDL, catalog = "disk")(properties: _*))
    var unused = random.shuffle(schema.map(transforms).filter(_.nonEmpty)).take(2)
    var firstId = 0L
    // With one task at each stage, both tables' files hold the same rows.
    val limit = spark.conf.get("spark.icekeel.memory.limit", pick("24m", "1g"))
    withConf("spark.sql.shuffle.partitions" -> 1, "spark.icekeel.memory.limit" -> limit) {
      for (step <- 0 until 4) {
        if (unused.nonEmpty && random.nextBoolean()) {
          twins.alter(s"ADD PARTITION FIELD ${pick(unused.head: _*)}")
          unused = unused.tail
        }
        val rows = (firstId until firstId + pick(5, 150)).map(id =>
          Row.fromSeq(id +: schema.tail.map(field => data.valueOrNull(field.dataType))))
        firstId = rows.last.getLong(0) - 2
        spark.createDataFrame(rows.asJava, schema).coalesce(1).createOrReplaceTempView("fresh")
        val insert = (t: String) => s"INSERT INTO $t SELECT * FROM fresh"
        val others = Seq[String => String](
          t => s"INSERT INTO $t SELECT * FROM $t",
          t => s"INSERT OVERWRITE $t SELECT * FROM fresh",
          t => s"UPDATE $t SET id = id - 1000 WHERE id % 3 = 0",
          t =>
            s"MERGE INTO $t t USING fresh f ON t.id = f.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
        )
        twins.both(if (step == 0) insert else pick(others :+ insert: _*))
      }
    }
  }

  test("every transform puts edge values where Java does") {
    // Its tables are partitioned by a CTAS.
    needsSpark("3.5")
    val micros =
      for (hours <- Seq(-8784L, -24L, -1L, 0L, 24L); offset <- Seq(-1L, 0L, 5L, 999999L, 1000000L))
        yield hours * 3600000000L + offset
    val numbers =
      micros ++ Seq(Long.MinValue, Long.MinValue + 9, Long.MaxValue, -129, -128, 127, 128, -10, 10)
    val texts = Seq("", "a", "aé", "aè", "a🙂b", "a🙂c", "a🙁", "a string of some length")
    val rows = numbers.zipWithIndex.map { case (number, n) => s"(${number}L, '${texts(n % texts.size)}')" }
    val query =
      s"""SELECT /*+ COALESCE(1) */ l, int(l % 2147483648) AS i, cast(l AS decimal(25, 2)) AS wide, cast(l % 1000 / 100 AS decimal(9, 2)) AS narrow,
         |  s, binary(s) AS b, timestamp_micros(l % 1000000000000000) AS ts, cast(timestamp_micros(l % 1000000000000000) AS timestamp_ntz) AS ntz,
         |  date_from_unix_date(int(l % 400)) AS d, if(l = 5, NULL, named_struct('first', s, 'inner', l % 2)) AS nested
         |FROM VALUES ${rows.mkString(", ")}, (NULL, NULL) AS t(l, s)""".stripMargin
    val specs =
      Seq("l", "i", "wide", "narrow", "s", "b").flatMap(c => Seq(s"bucket(3, $c)", s"truncate(2, $c)")) ++
        Seq(
          "hours(ts)",
          "days(ts)",
          "months(ntz)",
          "years(ts)",
          "bucket(3, ts)",
          "months(d)",
          "bucket(3, d)",
          "nested.inner",
          "truncate(2000000000, i)")
    for (spec <- specs)
      assertSameTables(
        createNatively(query, s"PARTITIONED BY ($spec)", "disk")("write.distribution-mode" -> "none"),
        createAs(query, s"PARTITIONED BY ($spec)", "disk")("write.distribution-mode" -> "none")
      )
  }
}
