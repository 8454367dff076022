package io.icekeel.planner

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, V2WriteCommand}
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation

/** On Spark 3.4 Iceberg's extension plans UPDATE and MERGE, so row-level statements keep their queries. */
private final class RowLevel(session: SparkSession) {
  def replanned(command: V2WriteCommand, exec: SparkPlan): Option[(LogicalPlan, SparkPlan)] = None
}

private object RowLevel {
  def isMerge(plan: LogicalPlan): Boolean = plan.nodeName == "MergeRows"

  def findsChanges(relation: DataSourceV2ScanRelation): Boolean = false
}
