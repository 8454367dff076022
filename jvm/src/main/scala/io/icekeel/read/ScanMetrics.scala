package io.icekeel.read

import io.icekeel.SumMetric
import org.apache.spark.sql.connector.metric.CustomMetric

object ScanMetrics {
  val RowGroupsRead: String = "icekeelRowGroupsRead"
  val RowGroupsPruned: String = "icekeelRowGroupsPruned"

  def own: Array[CustomMetric] = Array(new RowGroupsReadMetric, new RowGroupsPrunedMetric)
}

final class RowGroupsReadMetric extends SumMetric(ScanMetrics.RowGroupsRead, "row groups read natively")

final class RowGroupsPrunedMetric
    extends SumMetric(ScanMetrics.RowGroupsPruned, "row groups skipped natively")
