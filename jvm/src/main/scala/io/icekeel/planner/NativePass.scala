package io.icekeel.planner

import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.{ColumnarRule, SparkPlan}

/**
 * The one pass over a physical plan. From the leaves up, each operator next to a native scan joins the scan's
 * pipeline, or the scan notes why it stays with Spark. Then what feeds a native write becomes native from the
 * write down, and each pipeline is joined to what takes its batches.
 *
 * Under AQE it prepares the whole plan, so that `EXPLAIN` shows its work. Without AQE, and for a write above
 * an adaptive plan, the only hook is a columnar rule. AQE runs that on each stage again, which changes
 * nothing.
 */
object NativePass extends Rule[SparkPlan] {
  override def apply(plan: SparkPlan): SparkPlan = connected(Feeding.ofMarked(fused(plan)))

  /** It sees no more than one stage of an adaptive plan, so it leaves the marks alone. */
  val asColumnarRule: ColumnarRule = new ColumnarRule {
    override def preColumnarTransitions: Rule[SparkPlan] = new Rule[SparkPlan] {
      override def apply(plan: SparkPlan): SparkPlan = connected(fused(plan))
    }
  }

  private def fused(plan: SparkPlan): SparkPlan = plan.transformUp { case operator => Fusion.offer(operator) }

  private def connected(plan: SparkPlan): SparkPlan = Sinks.connect(plan, isUnderCodegen = false)
}
