package io.icekeel

import org.apache.spark.sql.connector.metric.{CustomSumMetric, CustomTaskMetric}

/** A figure in the SQL tab. Spark makes each from its class name, so each needs a class of its own. */
abstract class SumMetric(override val name: String, override val description: String) extends CustomSumMetric

/** One task's part of a [[SumMetric]]. */
final case class Counter(name: String, value: Long) extends CustomTaskMetric
