package io.icekeel.dev.bench

import java.io.PrintStream

import scala.io.Source

import io.icekeel.dev.StockSpark
import io.icekeel.dev.StockSpark.exported

/**
 * One engine's result for one case. `bytes` is the size of what it wrote, and `peakBytes` its native memory.
 * `taskTimes` are of the processor.
 */
private final case class Result(
    answer: String,
    bytes: Long,
    route: String,
    times: Seq[Double],
    taskTimes: Seq[Double],
    peakBytes: Long) {
  def seconds: Double = median(times)

  def taskSeconds: Double = median(taskTimes)

  private def median(values: Seq[Double]): Double = {
    val sorted = values.sorted
    (sorted((sorted.size - 1) / 2) + sorted(sorted.size / 2)) / 2
  }
}

/** A running [[Measure]]. */
private final class Engine(val name: String, common: Map[String, String], warmUpSeconds: Double)
    extends AutoCloseable {
  private val process: Process = {
    val (jars, settings) = Engine.setUp(name)
    StockSpark
      .submit(Measure, jars :+ exported("TPCH_JAR"), common ++ settings, name, warmUpSeconds.toString)
      .redirectError(ProcessBuilder.Redirect.INHERIT)
      .start()
  }
  private val requests: PrintStream = new PrintStream(process.getOutputStream, true)
  private val answers: Iterator[String] =
    Source.fromInputStream(process.getInputStream).getLines().filter(_.startsWith(Measure.Marker))

  private def ask(verb: String, work: Case): Array[String] = {
    requests.println(s"$verb ${work.name}")
    if (!answers.hasNext) sys.error(s"$name ended with status ${process.waitFor()} in ${work.name}")
    answers.next().stripPrefix(Measure.Marker).split('\t')
  }

  def prepare(work: Case): Result = {
    val parts = ask("prepare", work)
    Result(parts(0), parts(1).toLong, parts(2), Vector.empty, Vector.empty, 0)
  }

  def timeAgain(work: Case, earlier: Result): Result = {
    val parts = ask("time", work)
    earlier.copy(
      times = earlier.times :+ parts(0).toDouble,
      taskTimes = earlier.taskTimes :+ parts(2).toDouble,
      peakBytes = earlier.peakBytes.max(parts(1).toLong))
  }

  override def close(): Unit = {
    requests.close()
    process.waitFor(): Unit
  }
}

private object Engine {
  private def setUp(engine: String): (Seq[String], Map[String, String]) = engine match {
    case "java" => (Seq(exported("ICEBERG_JAR")), Map.empty)
    case "icekeel" => (Seq(exported("ICEBERG_JAR"), exported("ICEKEEL_JAR")), StockSpark.Plugin)
    case "before" => (Seq(exported("ICEBERG_JAR"), exported("BEFORE_JAR")), StockSpark.Plugin)
    case "bridge" =>
      (setUp("icekeel")._1, StockSpark.Plugin + ("spark.icekeel.storage.route" -> "bridge"))
    case "net" => (setUp("icekeel")._1, StockSpark.Plugin + ("spark.icekeel.testing.refusesOneIn" -> "1"))
    case "comet" =>
      val settings = Map(
        // Beside a newer Iceberg, Comet's writer falls back without a word.
        "spark.driver.extraClassPath" -> s"${exported("COMET_JAR")}:${exported("OLDEST_ICEBERG_JAR")}",
        "spark.plugins" -> "org.apache.spark.CometPlugin",
        "spark.shuffle.manager" -> "org.apache.spark.sql.comet.execution.shuffle.CometShuffleManager",
        "spark.memory.offHeap.enabled" -> "true",
        "spark.memory.offHeap.size" -> "6g",
        "spark.comet.write.iceberg.enabled" -> "true"
      )
      (Nil, settings)
    case _ => sys.error(s"No engine is named $engine. There are: java, icekeel, before, bridge, net, comet")
  }
}
