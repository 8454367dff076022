package io.icekeel.planner

import org.apache.spark.sql.catalyst.expressions.{InputFileBlockLength, InputFileBlockStart, InputFileName}
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.{ColumnarRule, SparkPlan}
import org.apache.spark.sql.execution.exchange.ValidateRequirements
import org.apache.spark.sql.execution.joins.BaseJoinExec

/**
 * The one pass over a physical plan. Scans are first given the runtime filters of the joins above them. From
 * the leaves up, each operator next to a native scan or join then becomes native, or the scan notes why it
 * stays with Spark. Then what feeds a native write becomes native from the write down, and each pipeline is
 * joined to what takes its batches.
 *
 * Under AQE it prepares the whole plan, so that `EXPLAIN` shows its work. Without AQE, and for a write above
 * an adaptive plan, the only hook is a columnar rule. AQE runs that on each stage again, which takes the
 * joins that AQE's own rules had to see first.
 */
object NativePass extends Rule[SparkPlan] {
  override def apply(plan: SparkPlan): SparkPlan = {
    DryRun.rehearse(plan)
    val sending = new KeySending(Postponing.undone(plan), isAdaptive = true)
    val native = fused(sending.filtered, !Joining.isAwaitedByAqe(_))
    val fed = Feeding.above(native).filterNot(_.outcome.isDryRun).fold(native)(_.convert(native))
    Postponing(connected(fed), sending.postponed)
  }

  /** It sees no more than one stage of an adaptive plan, so it leaves the marks alone. */
  val asColumnarRule: ColumnarRule = new ColumnarRule {
    override def preColumnarTransitions: Rule[SparkPlan] = new Rule[SparkPlan] {
      override def apply(plan: SparkPlan): SparkPlan = {
        val wrapped = LateWrites.wrapped(plan)
        DryRun.rehearse(wrapped)
        inOneGo(Postponing.givenUp(wrapped), None)
      }
    }
  }

  /** For a plan that AQE will not change any more. */
  private[planner] def inOneGo(plan: SparkPlan, feeding: Option[Feeding]): SparkPlan = {
    val native = fused(new KeySending(plan, isAdaptive = false).filtered, _ => true)
    connected(feeding.fold(native)(_.convert(native)))
  }

  private def fused(plan: SparkPlan, mayReplace: BaseJoinExec => Boolean): SparkPlan = {
    def withoutJoins: SparkPlan = plan.transformUp { case operator =>
      JoinOrders.restored(Fusion.offer(operator))
    }
    if (!Joining.isNearNativeScan(plan) || namesFiles(plan)) withoutJoins
    else {
      val joined = plan.transformUp {
        case join: BaseJoinExec => JoinOrders.restored(if (mayReplace(join)) Joining.fused(join) else join)
        case operator => JoinOrders.restored(Fusion.offer(operator))
      }
      if (ValidateRequirements.validate(joined) || !ValidateRequirements.validate(plan)) joined
      else withoutJoins
    }
  }

  /** A native join may hold rows back, and the thread's current file is then another's. */
  private def namesFiles(plan: SparkPlan): Boolean = plan.exists(_.expressions.exists(_.exists {
    case _: InputFileName | _: InputFileBlockStart | _: InputFileBlockLength => true
    case _ => false
  }))

  private def connected(plan: SparkPlan): SparkPlan = Sinks.connect(plan, isUnderCodegen = false)
}
