package io.icekeel.planner

import org.apache.spark.sql.execution.SparkPlan

/**
 * Links a new operator to the logical plan of the one that it replaces. By that link AQE knows what a
 * finished stage stands for, and dynamic pruning fails without it.
 */
private object InPlaceOf {
  def apply(replaced: SparkPlan)(replacement: SparkPlan): SparkPlan = {
    replaced.logicalLink.foreach(replacement.setLogicalLink)
    replacement
  }

  /** Leaves the operators below alone, for where those stand for something else. */
  def only(replaced: SparkPlan)(replacement: SparkPlan): SparkPlan = {
    replacement.copyTagsFrom(replaced)
    replacement
  }
}
