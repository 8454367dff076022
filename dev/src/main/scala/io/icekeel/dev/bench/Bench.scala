package io.icekeel.dev.bench

import java.nio.file.Paths

import scala.util.Using

import io.icekeel.dev.{HdfsCluster, Realm, StockSpark}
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
    option("ENGINES")
      .fold(Seq("java", "icekeel") ++ Some("comet").filter(_ => withComet))(_.split("[, ]+").toSeq)

  private val mostRuns: Int = option("RUNS").fold(25)(_.toInt)
  private val seconds: Double = option("WARM_UP").fold(15.0)(_.toDouble)

  private val LeastRuns: Int = 3

  /** A statement this slow is timed once. */
  private val SlowSeconds: Double = 60

  def main(args: Array[String]): Unit = StockSpark.exitAfter {
    val directory = Paths.get(args(0))
    // Comet falls back altogether on HDFS.
    if (withComet) compare(StockSpark.icebergSettings(s"file:${directory.resolve("local")}"))
    else if (option("KERBEROS").nonEmpty)
      Using.resource(new Realm(directory.resolve("hdfs").toString, Port.toString)) { realm =>
        realm.fillTicketCache()
        compare(StockSpark.icebergSettings(s"${realm.clusters("benchmark")}/warehouse"))
      }
    else
      Using.resource(HdfsCluster.start(directory.resolve("hdfs"), Port)) { hdfs =>
        compare(hdfs.sparkSettings ++ StockSpark.icebergSettings(s"${hdfs.uri}/warehouse"))
      }
  }

  private def compare(storage: Map[String, String]): Unit = {
    val javaOptions =
      option("JAVA_OPTIONS") ++ option("KERBEROS").map(_ =>
        s"-Djava.security.krb5.conf=${exported("KRB5_CONFIG")}")
    val settings = cases.map(_.settings).distinct
    if (settings.size > 1) sys.error("The wide cases need a run of their own")
    val common =
      storage ++ settings.head ++ Map(
        "spark.driver.memory" -> "5g",
        "spark.driver.extraJavaOptions" -> javaOptions.mkString(" "))
    StockSpark.run(
      StockSpark
        .submit(Tables, Seq(exported("ICEBERG_JAR"), exported("TPCH_JAR")), common, cases.map(_.name): _*))
    val running = engines.map(new Engine(_, common, seconds))
    val results =
      try engines.zip(cases.map(measure(_, running)).transpose)
      finally running.foreach(_.close())
    for (java <- results.toMap.get("java"); measured <- results.toMap.get("icekeel"))
      if (!withComet && option("KERBEROS").isEmpty && option("RECORD").nonEmpty) {
        val runs = cases.zip(java.zip(measured)).toMap
        Page.write(Seq("statements" -> Cases.statements, "bare" -> Cases.bare), runs)
      }
    val faults = results.drop(1).flatMap { case (engine, measured) => report(results.head, engine, measured) }
    if (faults.nonEmpty) sys.error(faults.mkString("\n"))
  }

  /** The engines take turns, so that a machine whose speed drifts slows them all alike. */
  private def measure(work: Case, running: Seq[Engine]): Seq[Result] = {
    var (results, runs) = (running.map(_.prepare(work)), 0)
    while (runs < mostRuns && (runs < LeastRuns || results.forall(_.times.sum < seconds))) {
      results = running.zip(results).map { case (engine, earlier) =>
        if (earlier.times.exists(_ > SlowSeconds)) earlier else engine.timeAgain(work, earlier)
      }
      runs += 1
    }
    for ((engine, result) <- running.zip(results)) {
      val times = result.times.map(time => f"$time%.2f").mkString(" ")
      println(f"${engine.name}%-8s ${work.name}%-17s ${result.route}%-20s $times")
    }
    results
  }

  private def routesOf(engine: String, work: Case): Set[String] =
    if (engine == "net") Set(Measure.InNet)
    else Set(Measure.Native) ++ Some(Measure.InNet).filter(_ => work.mayUseNet)

  private def ratios(bases: Seq[Result], measured: Seq[Result]): Seq[Double] =
    bases.zip(measured).map { case (base, result) => base.seconds / result.seconds }

  /**
   * Against the first engine. Returns the faults: a wrong answer, and for Icekeel a wrong route or files over
   * 5% larger than Java's.
   */
  private def report(baseline: (String, Seq[Result]), engine: String, measured: Seq[Result]): Seq[String] = {
    val (first, bases) = baseline
    println(
      s"\n| Case | Runs | $first, s | $engine, s | Ratio | First target | Ratio of task CPU | Size against $first | Peak MiB | Route |\n|---|--:|--:|--:|--:|--:|--:|--:|--:|---|")
    val faults = cases.zip(bases.zip(measured)).flatMap { case (work, (base, result)) =>
      val size = Some(base.bytes).filter(_ > 0).map(result.bytes.toDouble / _)
      println(
        f"| ${work.name} | ${result.times.size} | ${base.seconds}%.3f | ${result.seconds}%.3f | ${base.seconds / result.seconds}%.2f | ${work.first} | ${base.taskSeconds / result.taskSeconds}%.2f | " +
          s"${size.fold("")(ratio => f"$ratio%.3f")} | ${result.peakBytes >> 20} | ${result.route} |")
      val checks = Seq(
        (result.answer != base.answer, s"answers ${result.answer} where $first answers ${base.answer}"),
        (engine != "comet" && !routesOf(engine, work)(result.route), s"took the route ${result.route}"),
        (engine != "comet" && first == "java" && size.exists(_ > 1.05), "wrote over 5% more than Java")
      )
      checks.collect { case (true, fault) => s"$engine, ${work.name}: $fault" }
    }
    val ratios = this.ratios(bases, measured)
    println(
      f"Total: ${bases.map(_.seconds).sum}%.1f s against ${measured.map(_.seconds).sum}%.1f s. " +
        f"Mean of the ratios: ${ratios.sum / ratios.size}%.2f, geometric: ${Page.geometricMean(ratios)}%.2f")
    faults
  }
}
