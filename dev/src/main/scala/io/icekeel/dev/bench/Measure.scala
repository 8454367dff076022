package io.icekeel.dev.bench

import java.lang.management.ManagementFactory
import java.util.concurrent.atomic.AtomicLong

import scala.io.Source
import scala.util.Using

import io.icekeel.dev.{DemoJob, ListenerBus, SqlTab}
import org.apache.iceberg.spark.Spark3Util
import org.apache.spark.scheduler.{SparkListener, SparkListenerTaskEnd}
import org.apache.spark.sql.SparkSession

/**
 * One engine's JVM, which takes the engine and the seconds of warm-up. It answers each line of its input,
 * which is `prepare` or `time` and a case's name, with a line of its output.
 */
object Measure {
  val Native: String = "native"
  val InNet: String = "Java net"
  val Marker: String = "answer\t"

  private val PollMillis: Long = 40
  private val MostPolls: Int = 50

  /** The processor time of the tasks' own threads. */
  private val taskNanos: AtomicLong = new AtomicLong

  def main(args: Array[String]): Unit = Using.resource(SparkSession.builder().getOrCreate()) { spark =>
    spark.sparkContext.addSparkListener(new SparkListener {
      override def onTaskEnd(end: SparkListenerTaskEnd): Unit = for (metrics <- Option(end.taskMetrics))
        taskNanos.addAndGet(metrics.executorDeserializeCpuTime + metrics.executorCpuTime)
    })
    for (request <- Source.stdin.getLines().map(_.split(' '))) {
      val work = Cases.named(Seq(request(1))).head
      work.reset(spark)
      val answer =
        if (request(0) == "prepare") prepare(spark, args(0), work, args(1).toDouble)
        else time(spark, args(0), work)
      work.reset(spark)
      awaitCompiler()
      println(answer.mkString(Marker, "\t", ""))
    }
  }

  /** Warms up, and gives the case's answer, the bytes that it wrote and its route. */
  private def prepare(spark: SparkSession, engine: String, work: Case, seconds: Double): Seq[Any] = {
    val (first, plans) = SqlTab.during(spark)(DemoJob.seconds(work.run(spark)))
    var warmUp = first
    while (warmUp < seconds) {
      work.reset(spark)
      warmUp += DemoJob.seconds(work.run(spark))
    }
    Seq[Any](work.answer(spark), work.target.fold(0L)(dataBytes(spark, _)), route(engine, work, plans))
  }

  private def time(spark: SparkSession, engine: String, work: Case): Seq[Any] = {
    takePeakBytes(engine)
    ListenerBus.drain(spark.sparkContext)
    taskNanos.set(0)
    val seconds = DemoJob.seconds(work.run(spark))
    ListenerBus.drain(spark.sparkContext)
    Seq[Any](seconds, takePeakBytes(engine), taskNanos.get / 1e9)
  }

  /** Or else this JVM's compiler would take a core from the next engine's run. */
  private def awaitCompiler(): Unit = {
    val system = ManagementFactory.getPlatformMXBean(classOf[com.sun.management.OperatingSystemMXBean])
    def isIdle: Boolean = {
      val before = system.getProcessCpuTime
      Thread.sleep(PollMillis)
      (system.getProcessCpuTime - before) / 1000000 <= PollMillis / 4
    }
    (1 to MostPolls).exists(_ => isIdle): Unit
  }

  /** This module is built before the jar. The class is not public, so an earlier jar may lack it. */
  private def takePeakBytes(engine: String): Long =
    if (engine != "icekeel" && engine != "bridge") 0
    else Class.forName("io.icekeel.jni.Native").getMethod("takePeakBytes").invoke(null).asInstanceOf[Long]

  private def dataBytes(spark: SparkSession, table: String): Long =
    Spark3Util.loadIcebergTable(spark, table).currentSnapshot.summary.get("added-files-size").toLong

  private def route(engine: String, work: Case, plans: SqlTab): String = {
    val (route, strayBytes) =
      if (engine == "bridge") ("bridge", plans.bytesDirect) else ("direct", plans.bytesBridged)
    val (scan, write) =
      if (engine == "comet") ("CometIcebergNativeScan", "CometIcebergWrite")
      else (s"IcekeelScan(route=$route", s"IcekeelWrite(route=$route")
    val missing =
      work.table.filterNot(_ => plans.has(scan)).map(_ => "scan") ++
        Some("net").filter(_ => plans.netUses > 0) ++
        work.target.filter(_ => work.writesData).filterNot(_ => plans.has(write)).map(_ => "write") ++
        Some("client").filter(_ => strayBytes > 0 && !work.mayUseNet)
    if (missing.isEmpty) Native else missing.mkString("Java ", " and ", "")
  }
}
