package io.icekeel.planner

import io.icekeel.feed.{FedWork, PickExec, StagesExec}
import io.icekeel.join.NativeJoinExec
import io.icekeel.pipeline.{DelegateStage, Stage}
import io.icekeel.read.IcekeelScan
import io.icekeel.report.Outcome
import org.apache.spark.sql.catalyst.expressions.{Attribute, NamedExpression}
import org.apache.spark.sql.execution.{FilterExec, ProjectExec, SparkPlan, WholeStageCodegenExec}

/** The batches of a native join, or of stages above one. They go by the terms of the first scan below. */
private final class Joined(plan: SparkPlan) extends Upstream {
  lazy val scan: IcekeelScan = NativeScanExec.allUnder(plan).next()

  override def outcome: Outcome = scan.outcome
  override def output: Seq[Attribute] = plan.output
  override def stages: Seq[Stage] = Nil
  override def whyNotAggregated: Option[String] =
    Some("its rows are aggregated already").filter(_ => aggregates)

  override def aggregated(
      all: Seq[Stage],
      wholeStage: Option[WholeStageCodegenExec],
      keys: Seq[NamedExpression],
      columns: Seq[Attribute]): SparkPlan =
    StagesExec(new FedWork(all, wholeStage), columns, keys, scan.feedTerms, plan)

  def aggregates: Boolean = Some(plan).collect { case staged: StagesExec => staged.work }.exists(_.aggregates)

  /** Or why it stays with Spark. */
  def filtered(filter: FilterExec): Either[String, SparkPlan] = Steps
    .filter(output, filter.condition, plan.outputSet)
    .filterOrElse(!_.stages.exists(_.isInstanceOf[DelegateStage]), "a part of it is not native")
    .map(followedBy(_, filter.output))

  /** Or why it stays with Spark. */
  def projected(project: ProjectExec): Either[String, SparkPlan] =
    Steps.project(output, project.projectList).map(followedBy(_, project.projectList))

  private def followedBy(steps: Steps, columns: Seq[NamedExpression]): SparkPlan = {
    steps.note(outcome)
    StagesExec(new FedWork(steps.stages, None), columns.map(_.toAttribute), columns, scan.feedTerms, plan)
  }
}

private object Joined {
  def unapply(plan: SparkPlan): Option[Joined] = plan match {
    case _: NativeJoinExec | _: StagesExec => Some(new Joined(plan))
    case pick: PickExec => unapply(pick.child).map(_ => new Joined(plan))
    case _ => None
  }

  /** Also through projections that are still Spark's. */
  def under(plan: SparkPlan): Option[Joined] = plan match {
    case project: ProjectExec => under(project.child)
    case _ => unapply(plan)
  }

  /**
   * A join gives only the columns that its projection reads. One that computes is left to whatever takes its
   * rows, since Spark's generated code may put off a value, and so never meet its error.
   */
  def picked(project: ProjectExec): SparkPlan = {
    val narrowed = project.child match {
      case join: NativeJoinExec =>
        InPlaceOf.only(join)(join.copy(output = join.output.filter(project.references.contains)))
      case other => other
    }
    Feeding.renamed(project.withNewChildren(Seq(narrowed)))
  }
}
