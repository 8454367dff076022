package io.icekeel

import io.icekeel.spark.SparkInternals
import org.apache.spark.sql.connector.metric.{CustomMetric, CustomSumMetric, CustomTaskMetric}

/** A count in the SQL tab. Spark makes each metric from its class name, so each needs a class of its own. */
abstract class SumMetric(override val name: String, override val description: String) extends CustomSumMetric

/** Shown as Spark shows its own sizes and times: with a unit, and with the spread over the tasks. */
sealed abstract class SpreadMetric(show: Long => String, hasTotal: Boolean) extends CustomMetric {
  override def aggregateTaskMetrics(ofTasks: Array[Long]): String =
    if (ofTasks.length <= 1) show(ofTasks.sum)
    else {
      val sorted = ofTasks.sorted
      val spread = Seq(sorted.head, sorted(sorted.length / 2), sorted.last).map(show).mkString("(", ", ", ")")
      if (hasTotal) s"total (min, med, max)\n${show(sorted.sum)} $spread" else s"(min, med, max)\n$spread"
    }
}

abstract class BytesMetric(override val name: String, override val description: String)
    extends SpreadMetric(SparkInternals.bytesText, hasTotal = true)

abstract class MillisMetric(override val name: String, override val description: String)
    extends SpreadMetric(SparkInternals.millisText, hasTotal = true)

/** Each task reports the bytes of its whole executor, so a total would mean nothing. */
abstract class PeakMemoryMetric(override val name: String, override val description: String)
    extends SpreadMetric(SparkInternals.bytesText, hasTotal = false)

/** One task's part of a metric. */
final case class Counter(name: String, value: Long) extends CustomTaskMetric
