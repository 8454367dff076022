package io.icekeel.dev.bench

import java.nio.file.{Files, Path}

import scala.jdk.CollectionConverters._
import scala.util.Using

import io.icekeel.dev.{HdfsCluster, StockSpark}
import io.icekeel.dev.StockSpark.exported

/** `make bench`. Takes the directory in which tables are kept between runs. */
object Bench {

  /** Tables record their cluster's address, so it must be the same each run. */
  private val Port: Int = 18021

  private def option(name: String): Option[String] = sys.env.get(name).filter(_.nonEmpty)

  private val withComet: Boolean = option("COMET").nonEmpty
  private val cases: Seq[Case] =
    option("CASES").fold(Cases.all)(names => Cases.named(names.split("[, ]+").toSeq))
  private val engines: Seq[String] =
    option("ENGINES").fold(Seq("java", "icekeel") ++ Option.when(withComet)("comet"))(_.split("[, ]+").toSeq)

  def main(args: Array[String]): Unit = StockSpark.exitAfter {
    val directory = Path.of(args(0))
    // Comet falls back altogether on HDFS.
    if (withComet) compare(StockSpark.icebergSettings(s"file:${directory.resolve("local")}"))
    else
      Using.resource(HdfsCluster.start(directory.resolve("hdfs"), Port)) { hdfs =>
        compare(hdfs.sparkSettings ++ StockSpark.icebergSettings(s"${hdfs.uri}/warehouse"))
      }
  }

  private def compare(storage: Map[String, String]): Unit = StockSpark.withScratch { scratch =>
    val common = storage ++ Map("spark.driver.memory" -> "6g") ++ option("JAVA_OPTIONS").map(
      "spark.driver.extraJavaOptions" -> _)
    val names = cases.map(_.name)
    StockSpark.run(
      StockSpark.submit(Tables, Seq(exported("ICEBERG_JAR"), exported("TPCH_JAR")), common, names: _*))
    val results = engines.map { engine =>
      val (jars, settings) = setUp(engine)
      val file = scratch.resolve(engine)
      StockSpark.run(
        StockSpark.submit(
          Measure,
          jars :+ exported("TPCH_JAR"),
          common ++ settings,
          Seq(engine, file.toString, option("RUNS").getOrElse("99"), option("WARM_UP").getOrElse("15")) ++ names: _*))
      engine -> Files.readAllLines(file).asScala.map(Result.parse).toSeq
    }
    for ((engine, own) <- results.drop(1)) report(results.head, engine, own)
    for (java <- results.toMap.get("java"); own <- results.toMap.get("icekeel")) {
      val isWhole = !withComet && Cases.all.forall(cases.contains)
      val bars =
        cases.lazyZip(java).lazyZip(own).map((work, base, result) => (work, base.seconds / result.seconds))
      if (isWhole)
        Files.writeString(
          Path.of("docs/performance.svg"),
          Chart.draw(bars.filter(bar => Cases.all.contains(bar._1))))
    }
  }

  private def setUp(engine: String): (Seq[String], Map[String, String]) = engine match {
    case "java" => (Seq(exported("ICEBERG_JAR")), Map.empty)
    case "icekeel" => (Seq(exported("ICEBERG_JAR"), exported("ICEKEEL_JAR")), StockSpark.Plugin)
    case "bridge" =>
      (setUp("icekeel")._1, StockSpark.Plugin + ("spark.icekeel.storage.route" -> "bridge"))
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
    case _ => sys.error(s"No engine is named $engine. There are: java, icekeel, bridge, comet")
  }

  /**
   * Against the first engine. Fails on a wrong answer. For Icekeel, also on a wrong route or on files over 5%
   * larger than Java's.
   */
  private def report(baseline: (String, Seq[Result]), engine: String, own: Seq[Result]): Unit = {
    val (first, bases) = baseline
    println(
      s"\n| Case | $first, s | $engine, s | Ratio | First target | Size against $first | Peak MiB | Route |\n|---|--:|--:|--:|--:|--:|--:|---|")
    val faults = cases.lazyZip(bases).lazyZip(own).flatMap { (work, base, result) =>
      val size = Option.when(base.bytes > 0)(result.bytes.toDouble / base.bytes)
      println(
        f"| ${work.name} | ${base.seconds}%.3f | ${result.seconds}%.3f | ${base.seconds / result.seconds}%.2f | ${work.first} | " +
          s"${size.fold("")(ratio => f"$ratio%.3f")} | ${result.peakBytes >> 20} | ${result.route} |")
      val checks = Seq(
        (result.answer != base.answer, s"answers ${result.answer} where $first answers ${base.answer}"),
        (engine != "comet" && result.route != Measure.Native, s"took the route ${result.route}"),
        (engine != "comet" && first == "java" && size.exists(_ > 1.05), "wrote over 5% more than Java")
      )
      checks.collect { case (true, fault) => s"$engine, ${work.name}: $fault" }
    }
    val ratios = bases.lazyZip(own).map(_.seconds / _.seconds)
    println(
      f"Total: ${bases.map(_.seconds).sum}%.1f s against ${own.map(_.seconds).sum}%.1f s. " +
        f"Mean of the ratios: ${ratios.sum / ratios.size}%.2f, geometric: ${math.exp(ratios.map(math.log).sum / ratios.size)}%.2f")
    if (faults.nonEmpty) sys.error(faults.mkString("\n"))
  }
}
