package io.icekeel.support

import java.nio.file.{Files, Path}
import java.util.concurrent.TimeUnit

import io.icekeel.dev.StockSpark
import io.icekeel.dev.StockSpark.exported

/** Runs Spark jobs and scripts in processes of their own. */
object Jobs {

  /** Gives all that the process printed, or fails with that. */
  def outputOf(process: ProcessBuilder, directory: Path = Env.scratch()): String = {
    val log = directory.resolve("output.log")
    val job = process.directory(directory.toFile).redirectErrorStream(true).redirectOutput(log.toFile).start()
    try assert(job.waitFor(8, TimeUnit.MINUTES) && job.exitValue == 0, Files.readString(log))
    finally job.destroyForcibly()
    Files.readString(log)
  }

  /** A job with the plugin and the catalog `lake`. `main` may be a class of the tests. */
  def submit(main: AnyRef, settings: Map[String, String], javaOptions: String = "")(
      arguments: String*): ProcessBuilder = {
    val defaults = for {
      role <- Seq("driver", "executor")
      (key, value) <- Seq("extraClassPath" -> testClasses, "extraJavaOptions" -> javaOptions)
    } yield (s"spark.$role.$key", value)
    StockSpark.submit(main, jars, this.settings ++ defaults ++ settings, arguments: _*)
  }

  def testClasses: String = Path.of(getClass.getProtectionDomain.getCodeSource.getLocation.toURI).toString

  def jars: Seq[String] = Seq("ICEBERG_JAR", "ICEKEEL_JAR").map(exported)

  def settings: Map[String, String] =
    StockSpark.icebergSettings(s"${Env.hdfs.uri}/warehouse") ++ StockSpark.Plugin

  /** With PyArrow, PyIceberg, DuckDB and Polars at hand. */
  def python(arguments: Any*): String = {
    val process = new ProcessBuilder("python3" +: arguments.map(_.toString): _*)
    process.environment.put("PYTHONPATH", exported("ICEKEEL_PYTHON_TOOLS"))
    outputOf(process)
  }

  def script(name: String): Path = Path.of("dev", name).toAbsolutePath
}
