package io.icekeel.dev.bench

import java.nio.file.{Files, Path}

import scala.jdk.CollectionConverters._
import scala.util.Using

import io.icekeel.dev.{DemoJob, SqlTab}
import org.apache.iceberg.spark.Spark3Util
import org.apache.spark.sql.SparkSession

/**
 * One engine's result for one case. `bytes` is the size of what it wrote, and `peakBytes` its native memory.
 */
final case class Result(
    name: String,
    seconds: Double,
    answer: String,
    bytes: Long,
    route: String,
    peakBytes: Long) {
  def line: String = productIterator.mkString("\t")
}

object Result {
  def parse(line: String): Result = {
    val parts = line.split('\t')
    Result(parts(0), parts(1).toDouble, parts(2), parts(3).toLong, parts(4), parts(5).toLong)
  }
}

/** Times cases in one engine's JVM. Takes the engine, the file for the results, the most runs, the seconds of warm-up and the cases. */
object Measure {
  val Native: String = "native"

  private val LeastRuns: Int = 3

  /** A statement this slow is timed once. */
  private val SlowSeconds: Double = 60

  def main(args: Array[String]): Unit = Using.resource(SparkSession.builder().getOrCreate()) { spark =>
    val results = Cases.named(args.toSeq.drop(4)).map(measure(spark, args(0), _, args(2).toInt, args(3).toDouble))
    Files.write(Path.of(args(1)), results.map(_.line).asJava)
  }

  private def measure(spark: SparkSession, engine: String, work: Case, mostRuns: Int, seconds: Double): Result = {
    def timed(): Double = {
      work.reset(spark)
      DemoJob.seconds(work.run(spark))
    }
    val (first, plans) = SqlTab.during(spark)(timed())
    var warmUp = first
    while (warmUp < seconds) warmUp += timed()
    takePeakBytes(engine)
    var times = Vector(timed())
    while (times.size < mostRuns && times.head < SlowSeconds && (times.size < LeastRuns || times.sum < seconds))
      times :+= timed()
    val peakBytes = takePeakBytes(engine)
    println(f"$engine%-8s ${work.name}%-17s ${times.map(time => f"$time%.3f").mkString(" ")}")
    val bytes = work.target.fold(0L)(dataBytes(spark, _))
    val result =
      Result(
        work.name,
        median(times.sorted),
        work.answer(spark),
        bytes,
        route(engine, work, plans),
        peakBytes)
    work.reset(spark)
    result
  }

  private def median(sorted: Seq[Double]): Double = (sorted((sorted.size - 1) / 2) + sorted(sorted.size / 2)) / 2

  /** This module is built before the jar. */
  private def takePeakBytes(engine: String): Long =
    if (engine == "java" || engine == "comet") 0
    else Class.forName("io.icekeel.bridge.Native").getMethod("takePeakBytes").invoke(null).asInstanceOf[Long]

  private def dataBytes(spark: SparkSession, table: String): Long =
    Spark3Util.loadIcebergTable(spark, table).currentSnapshot.summary.get("added-files-size").toLong

  private def route(engine: String, work: Case, plans: SqlTab): String = {
    val (route, strayBytes) =
      if (engine == "bridge") ("bridge", plans.bytesDirect) else ("direct", plans.bytesBridged)
    val (scan, write) =
      if (engine == "comet") ("CometIcebergNativeScan", "CometIcebergWrite")
      else (s"IcekeelScan(route=$route", s"IcekeelWrite(route=$route")
    val missing =
      work.table.filterNot(_ => plans.has(scan) && plans.tasksPastCap == 0).map(_ => "scan") ++
        work.target.filterNot(_ => plans.has(write)).map(_ => "write") ++
        Option.when(strayBytes > 0)("client")
    if (missing.isEmpty) Native else missing.mkString("Java ", " and ", "")
  }
}
