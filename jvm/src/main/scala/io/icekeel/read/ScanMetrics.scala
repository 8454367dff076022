package io.icekeel.read

import io.icekeel.SumMetric
import org.apache.spark.sql.connector.metric.CustomMetric

object ScanMetrics {
  val RowGroupsRead: String = "icekeelRowGroupsRead"
  val RowGroupsPruned: String = "icekeelRowGroupsPruned"
  val TasksPastCap: String = "icekeelTasksPastCap"

  def own: Array[CustomMetric] =
    Array(new RowGroupsReadMetric, new RowGroupsPrunedMetric, new TasksPastCapMetric)
}

final class RowGroupsReadMetric extends SumMetric(ScanMetrics.RowGroupsRead, "row groups read natively")

final class RowGroupsPrunedMetric
    extends SumMetric(ScanMetrics.RowGroupsPruned, "row groups skipped natively")

final class TasksPastCapMetric
    extends SumMetric(ScanMetrics.TasksPastCap, "tasks left to Java at the memory cap")
