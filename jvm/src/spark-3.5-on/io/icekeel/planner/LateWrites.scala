package io.icekeel.planner

import org.apache.spark.sql.execution.SparkPlan

/** From Spark 3.5 on the strategy sees every write, so what is left is to have it shown. */
private object LateWrites {
  def wrapped(plan: SparkPlan): SparkPlan = ShownWrites.of(plan)
}
