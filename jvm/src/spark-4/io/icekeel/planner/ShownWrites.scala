package io.icekeel.planner

import org.apache.spark.sql.execution.SparkPlan

/** Spark 4 names an exec's write each time that it prints it. */
private object ShownWrites {
  def of(plan: SparkPlan): SparkPlan = plan
}
