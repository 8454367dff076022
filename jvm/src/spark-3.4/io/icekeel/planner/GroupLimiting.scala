package io.icekeel.planner

import org.apache.spark.sql.execution.SparkPlan

/** Spark 3.4 has no operator that keeps the first rows of each group. */
private object GroupLimiting {
  def fused(operator: SparkPlan): SparkPlan = operator
}
