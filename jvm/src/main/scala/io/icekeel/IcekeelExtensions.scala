package io.icekeel

import io.icekeel.planner.{BatchHandoffRule, IcekeelStrategy}
import io.icekeel.spark.SparkLine
import org.apache.spark.sql.SparkSessionExtensions
import org.slf4j.LoggerFactory

/** Named in `spark.sql.extensions`, by the user or by [[IcekeelPlugin]]. */
class IcekeelExtensions extends (SparkSessionExtensions => Unit) {
  override def apply(extensions: SparkSessionExtensions): Unit =
    try {
      extensions.injectPlannerStrategy(new IcekeelStrategy(_))
      if (SparkLine.isRunning) extensions.injectColumnar(_ => BatchHandoffRule)
    } catch {
      case error: LinkageError =>
        LoggerFactory
          .getLogger(getClass)
          .warn("Icekeel is off [spark-version]: this jar cannot link to this Spark: {}", error.toString: Any)
    }
}
