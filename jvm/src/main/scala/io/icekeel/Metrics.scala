package io.icekeel

import org.apache.spark.sql.connector.metric.{CustomMetric, CustomSumMetric, CustomTaskMetric}

/** A figure in the SQL tab. Spark makes each from its class name, so each needs a class of its own. */
abstract class SumMetric(override val name: String, override val description: String) extends CustomSumMetric

/** Shown as the largest of the tasks' figures, which are in bytes. */
abstract class PeakMemoryMetric(override val name: String, override val description: String)
    extends CustomMetric {
  override def aggregateTaskMetrics(peaks: Array[Long]): String =
    s"${(peaks.foldLeft(0L)(_ max _) + (1 << 20) - 1) >> 20} MiB"
}

/** One task's part of a metric. */
final case class Counter(name: String, value: Long) extends CustomTaskMetric
