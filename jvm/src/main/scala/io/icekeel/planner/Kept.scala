package io.icekeel.planner

import java.util.Locale

import io.icekeel.feed.FeedExec
import io.icekeel.join.KeySourceExec
import io.icekeel.read.NativeRowsExec
import io.icekeel.report.Outcome
import io.icekeel.rowlevel.{PositionsExec, RewriteExec}
import io.icekeel.write.BatchHandoffExec
import org.apache.spark.sql.execution.{ProjectExec, SparkPlan, TakeOrderedAndProjectExec}
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.execution.exchange.{BroadcastExchangeExec, Exchange}

/**
 * Says why an operator next to a native scan or write stays with Spark, where [[Fusion]], [[Joining]] or
 * [[Feeding]] has not.
 */
private object Kept {
  def note(operator: SparkPlan): Unit = if (isSparks(operator)) {
    val write = NativeWrite.of(operator).map(_.outcome)
    for (child <- operator.children.map(working)) (child, write) match {
      case (Joined(source), None) if !source.aggregates && !followsJoin(operator) =>
        noteNoStage(source.outcome, operator)
      case (_: BatchHandoffExec | _: FeedExec | _: PositionsExec, _) =>
      case (NativeScanExec(source), Some(written)) =>
        for (outcome <- Seq(source.scan.outcome, written))
          outcome.noteKept("rows", "in this statement Spark cannot hand batches to the write")
      case (NativeScanExec(source), None) if source.scan.work.top.nonEmpty =>
      case (NativeScanExec(source), None) => noteNoStage(source.scan.outcome, operator)
      case _ => write.foreach(noteNoStage(_, child))
    }
  }

  def noteNoStage(outcome: Outcome, operator: SparkPlan): Unit =
    if (!outcome.explains(nameOf(operator)) && !isPartOfJoin(operator))
      outcome.noteKept(nameOf(operator), "no native stage does this")

  private def isSparks(operator: SparkPlan): Boolean = operator match {
    case Renaming(_, _) | _: RewriteExec | _: PositionsExec => false
    case _ => !isPartOfJoin(operator)
  }

  private def isPartOfJoin(operator: SparkPlan): Boolean = operator match {
    case _: BroadcastExchangeExec | _: KeySourceExec => true
    case _ => Joining.isByKeys(operator)
  }

  /** Whether it takes a native join's batches, or is as fast on its rows. */
  private def followsJoin(operator: SparkPlan): Boolean = operator match {
    case _: FeedExec | _: BatchHandoffExec | _: Exchange | _: ProjectExec => true
    case _ => false
  }

  /** In lower case, so that whoever counts the operators in a plan's text does not count these. */
  private def nameOf(operator: SparkPlan): String = operator match {
    case _: BaseAggregateExec => "aggregate"
    case _: TakeOrderedAndProjectExec => "top-n"
    case _ =>
      val name = operator.getClass.getSimpleName.stripSuffix("Exec")
      name.replaceAll("(?<=[a-z])(?=[A-Z])", " ").toLowerCase(Locale.ROOT)
  }

  /** The first operator from `plan` down that does anything. */
  private def working(plan: SparkPlan): SparkPlan = plan match {
    case Renaming(_, child) => working(child)
    case NativeRowsExec(scan) => scan
    case adaptive: AdaptiveSparkPlanExec => working(adaptive.executedPlan)
    case _ => plan
  }
}
