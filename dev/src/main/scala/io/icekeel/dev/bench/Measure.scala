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

/** Times cases in one engine's JVM. Takes the engine, the file for the results, the runs and the cases. */
object Measure {
  val Native: String = "native"

  def main(args: Array[String]): Unit = Using.resource(SparkSession.builder().getOrCreate()) { spark =>
    val results = Cases.named(args.toSeq.drop(3)).map(measure(spark, args(0), _, args(2).toInt))
    Files.write(Path.of(args(1)), results.map(_.line).asJava)
  }

  private def measure(spark: SparkSession, engine: String, work: Case, runs: Int): Result = {
    def timed(): Double = {
      work.reset(spark)
      DemoJob.seconds(work.run(spark))
    }
    val (first, plans) = SqlTab.during(spark)(timed())
    var warmUp = first + timed()
    while (warmUp < work.warmUpSeconds) warmUp += timed()
    takePeakBytes(engine)
    val times = Seq.fill(runs)(timed())
    val peakBytes = takePeakBytes(engine)
    println(f"$engine%-8s ${work.name}%-17s ${times.map(time => f"$time%.2f").mkString(" ")}")
    val bytes = work.target.fold(0L)(dataBytes(spark, _))
    val result =
      Result(
        work.name,
        times.sorted.apply(runs / 2),
        work.answer(spark),
        bytes,
        route(engine, work, plans),
        peakBytes)
    work.reset(spark)
    result
  }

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
