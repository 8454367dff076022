package io.icekeel.planner

import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.{AQEShuffleReadExec, QueryStageExec}
import org.apache.spark.sql.execution.exchange.ReusedExchangeExec

/** Looks into the stages that AQE has made, and into reused exchanges. */
private object AdaptivePlans {

  /** From the top down. */
  def operators(plan: SparkPlan): Iterator[SparkPlan] = plan match {
    case stage: QueryStageExec => operators(stage.plan)
    case reused: ReusedExchangeExec => operators(reused.child)
    case _ => Iterator.single(plan) ++ plan.children.iterator.flatMap(operators)
  }

  /** The operator that made `plan`'s rows. */
  def top(plan: SparkPlan): SparkPlan = operators(plan).dropWhile(_.isInstanceOf[AQEShuffleReadExec]).next()
}
