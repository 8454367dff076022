package io.icekeel.dev

import scala.util.Using

import org.apache.spark.sql.SparkSession

/** `make demo`: starts HDFS, and submits [[DemoJob]] to a stock Spark with the jar and one setting. */
object Demo {
  def main(args: Array[String]): Unit = StockSpark.exitAfter(StockSpark.withScratch { scratch =>
    Using.resource(HdfsCluster.start(scratch)) { hdfs =>
      println(s"HDFS is up at ${hdfs.uri}")
      val settings =
        hdfs.sparkSettings ++ StockSpark.icebergSettings(s"${hdfs.uri}/warehouse") ++ StockSpark.Plugin
      StockSpark.run(
        StockSpark.submit(DemoJob, Seq("ICEBERG_JAR", "ICEKEEL_JAR").map(StockSpark.exported), settings))
    }
  })
}

object DemoJob {
  private val Rows: Int = 4000000

  private val Trips: String =
    s"""SELECT id, concat('rider-', id % 50000) AS rider, element_at(array('cash', 'card', 'app'), int(id % 3) + 1) AS paid_by,
       |  cast(pmod(hash(id), 9000) / 100 AS decimal(9, 2)) AS fare, timestamp_seconds(1700000000 + id) AS started
       |FROM range(0, $Rows, 1, 2)""".stripMargin

  def main(args: Array[String]): Unit = Using.resource(SparkSession.builder().getOrCreate()) { spark =>
    def show(title: String, node: String)(body: => Unit): Unit = {
      println(s"\n== $title")
      val plans = SqlTab.during(spark)(body)._2
      val line =
        plans.nodes.find(_.contains(node)).getOrElse(sys.error(s"The plan has no $node:\n${plans.text}"))
      println(line.substring(line.indexOf(node)).replaceAll(" Iceberg(Scan|Write)\\(.*", ""))
    }
    val summary =
      "SELECT paid_by, count(*) AS trips, sum(fare) AS fares, max(rider) AS rider FROM lake.demo.trips GROUP BY 1 ORDER BY 1"

    show(s"Write $Rows rows", "IcekeelWrite")(
      spark.sql(s"CREATE TABLE lake.demo.trips USING iceberg AS $Trips"))
    show("Read them back", "IcekeelScan")(spark.sql(summary).show())
    val byDay =
      "CREATE OR REPLACE TABLE lake.demo.daily USING iceberg PARTITIONED BY (days(started)) AS TABLE lake.demo.trips"
    show("Copy them into a table that is partitioned by day", "IcekeelExchange")(spark.sql(byDay))
    spark.sql(
      "CREATE TABLE lake.demo.legacy USING iceberg TBLPROPERTIES ('write.format.default'='avro') AS SELECT 1 AS id")
    show("Read an Avro table, which stays with iceberg-java", "IcekeelFallback") {
      println(spark.sql("SELECT _file FROM lake.demo.legacy").head().getString(0))
    }

    def withPlugin[T](on: Boolean)(body: => T): T = {
      spark.conf.set("spark.icekeel.enabled", on)
      body
    }
    val answers = Seq(true, false).map(withPlugin(_)(spark.sql(summary).collect().toSeq))
    require(answers.distinct.size == 1, s"The answers differ: $answers")
    println("\n== The same answer with the plugin on and off. Best of three runs:")
    val statements = Seq[(String, () => Unit)](
      "scan" -> (() => spark.table("lake.demo.trips").write.format("noop").mode("overwrite").save()),
      "copy" -> (() =>
        spark.sql("CREATE OR REPLACE TABLE lake.demo.copy USING iceberg AS TABLE lake.demo.trips")),
      "partitioned copy" -> (() => spark.sql(byDay))
    )
    for ((name, statement) <- statements) {
      val (off, on) =
        Seq.fill(3)((withPlugin(false)(seconds(statement())), withPlugin(true)(seconds(statement())))).unzip
      println(f"$name: plugin off ${off.min}%.2f s, on ${on.min}%.2f s, ${off.min / on.min}%.1fx")
    }
  }

  def seconds(work: => Unit): Double = {
    val start = System.nanoTime
    work
    (System.nanoTime - start) / 1e9
  }
}
