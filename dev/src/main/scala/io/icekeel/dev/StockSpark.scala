package io.icekeel.dev

import java.nio.file.{Files, Path}

import scala.jdk.CollectionConverters._

import org.apache.hadoop.fs.FileUtil

/** Runs a class of this module through the unmodified `spark-submit` that the Makefile installs. */
object StockSpark {
  val Plugin: Map[String, String] = Map("spark.plugins" -> "io.icekeel.IcekeelPlugin")

  /** A path that the Makefile exports. */
  def exported(name: String): String =
    sys.env.getOrElse(name, sys.error(s"$name is not set: run this through make"))

  /** A local Spark with a Hadoop catalog named `lake`. */
  def icebergSettings(warehouse: String): Map[String, String] = Map(
    "spark.sql.extensions" -> "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
    "spark.sql.catalog.lake" -> "org.apache.iceberg.spark.SparkCatalog",
    "spark.sql.catalog.lake.type" -> "hadoop",
    "spark.sql.catalog.lake.warehouse" -> warehouse,
    // In local mode nothing wakes the scheduler when a locality wait ends, so a job can stall for good.
    "spark.locality.wait" -> "0",
    "spark.ui.enabled" -> "false"
  )

  def submit(
      main: AnyRef,
      jars: Seq[String],
      settings: Map[String, String],
      args: String*): ProcessBuilder = {
    val devJar = exported("ICEKEEL_DEV_JAR")
    val quiet = s"-Dlog4j2.configurationFile=jar:file:$devJar!/log4j2.properties"
    val options = (settings.get("spark.driver.extraJavaOptions").toSeq :+ quiet).mkString(" ")
    val all = Map("spark.master" -> "local[2]") ++ settings + ("spark.driver.extraJavaOptions" -> options)
    val command =
      Seq(s"${exported("SPARK_HOME")}/bin/spark-submit", "--class", main.getClass.getName.stripSuffix("$")) ++
        Seq("--jars", jars.mkString(",")).filter(_ => jars.nonEmpty) ++
        all.toSeq.flatMap { case (key, value) => Seq("--conf", s"$key=$value") } ++ (devJar +: args)
    new ProcessBuilder(command.asJava)
  }

  def run(process: ProcessBuilder): Unit = {
    val status = process.inheritIO().start().waitFor()
    if (status != 0) sys.error(s"spark-submit ended with status $status")
  }

  /** Runs a program's body and exits, since a mini cluster leaves threads behind. */
  def exitAfter(body: => Unit): Nothing = {
    val outcome = scala.util.Try(body)
    outcome.failed.foreach(_.printStackTrace())
    sys.exit(if (outcome.isSuccess) 0 else 1)
  }

  def withScratch[T](body: Path => T): T = {
    val directory = Files.createTempDirectory("icekeel-")
    try body(directory)
    finally FileUtil.fullyDelete(directory.toFile)
  }
}
