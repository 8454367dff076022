package io.icekeel.planner

import io.icekeel.Settings
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.{CollectLimitExec, ColumnarRule, LimitExec, LocalLimitExec, SparkPlan}

/** Spark plans a limit before what lies under it, so only the finished plan shows the two together. */
object LimitRule extends ColumnarRule {

  /** Past this, fetching ahead pays. */
  private val MaxRows: Int = 100000

  override def preColumnarTransitions: Rule[SparkPlan] = new Rule[SparkPlan] {
    override def apply(plan: SparkPlan): SparkPlan = plan.transformUp {
      case node: LimitExec
          if (node.isInstanceOf[CollectLimitExec] || node.isInstanceOf[LocalLimitExec]) &&
            node.limit >= 0 && node.limit <= MaxRows && Settings.PushdownEnabled.get(conf) =>
        node.withNewChildren(Seq(Pushdown.limit(node.child, node.limit)))
    }
  }
}
