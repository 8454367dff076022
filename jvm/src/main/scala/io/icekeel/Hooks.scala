package io.icekeel

import io.icekeel.planner.{IcekeelStrategy, NativePass}
import io.icekeel.report.ReportFunction
import io.icekeel.spark.SparkLine
import org.apache.spark.sql.SparkSessionExtensions
import org.slf4j.LoggerFactory

/** Puts our strategy and rules into a session, as far as its Spark can take them. */
object Hooks {
  def addTo(extensions: SparkSessionExtensions): Unit =
    try {
      if (SparkLine.canShowFallback) {
        // Spark would link the class only when it builds a session, where a failure fails the job.
        Class.forName(classOf[IcekeelStrategy].getName)
        extensions.injectPlannerStrategy(new IcekeelStrategy(_))
        if (SparkLine.isRunning) {
          SettingKeys.declare()
          ReportFunction.addTo(extensions)
          extensions.injectQueryStagePrepRule(_ => NativePass)
          extensions.injectColumnar(_ => NativePass.asColumnarRule)
        }
      } else logOff()
    } catch {
      case _: LinkageError if !SparkLine.isRunning => logOff()
    }

  /** Uses nothing of Scala's library, whose version may not be ours. */
  private def logOff(): Unit = LoggerFactory
    .getLogger(getClass)
    .warn(
      "Icekeel falls back to iceberg-java [spark-version: this jar is for Spark " + SparkLine.Name +
        " and this is Spark " + SparkLine.runningVersion + ", so use the Icekeel jar for your Spark]")
}
