package io.icekeel.planner

import io.icekeel.join.{KeySource, PostponedExec, Postponement}
import io.icekeel.report.Outcome
import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.QueryStageExec
import org.apache.spark.sql.execution.exchange.Exchange

/** Holds back the stages of the scans that wait for a join's keys. */
private object Postponing {
  private val Tag: TreeNodeTag[Postponement] = TreeNodeTag("icekeelPostponement")

  /** It is kept on the logical relation, which lasts through AQE's plannings. */
  def of(scan: SparkPlan): Option[Postponement] =
    scan.logicalLink.map(_.collectLeaves().head).map { relation =>
      relation.getTagValue(Tag).getOrElse {
        val postponement = new Postponement
        relation.setTagValue(Tag, postponement)
        postponement
      }
    }

  def apply(plan: SparkPlan, scans: Map[Outcome, Postponement]): SparkPlan = {
    def ofStage(operator: SparkPlan): Seq[Postponement] = operator match {
      case NativeScanExec(source) => scans.get(source.outcome).toList
      case _: Exchange => Nil
      case _ => operator.children.flatMap(ofStage)
    }
    def hasOtherWork: Boolean = plan.exists {
      case stage: QueryStageExec => !stage.isMaterialized
      case exchange: Exchange =>
        ofStage(exchange.child).isEmpty && !exchange.child.exists(_.isInstanceOf[Exchange])
      case _ => false
    }
    if (scans.isEmpty || !hasOtherWork) plan
    else
      plan.transformUp { case exchange: Exchange =>
        exchange.mapChildren(child => ofStage(child).headOption.fold(child)(PostponedExec.by(_, child)))
      }
  }

  def undone(plan: SparkPlan): SparkPlan = plan.transformUp { case postponed: PostponedExec =>
    postponed.left
  }

  /** For a stage that starts. */
  def givenUp(stage: SparkPlan): SparkPlan = {
    for (scan <- stage.collect { case NativeScanExec(source) => source.outcome } if scan.awaited.nonEmpty) {
      scan.awaited = Nil
      scan.noteKept("runtime filter", KeySource.TooLate)
    }
    undone(stage)
  }
}
