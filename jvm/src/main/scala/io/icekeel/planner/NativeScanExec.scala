package io.icekeel.planner

import io.icekeel.pipeline.{AggregateStage, Stage}
import io.icekeel.read.{IcekeelScan, ScanWork}
import io.icekeel.report.Outcome
import io.icekeel.spark.SparkLine
import org.apache.spark.sql.catalyst.expressions.{Attribute, NamedExpression}
import org.apache.spark.sql.execution.{SparkPlan, WholeStageCodegenExec}
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanExecBase

/**
 * Spark's exec of a native scan. It stays Spark's whatever stages the scan takes on, so dynamic pruning and
 * locality need no exec of ours.
 */
private final class NativeScanExec(val exec: DataSourceV2ScanExecBase, val scan: IcekeelScan)
    extends Upstream {
  override def outcome: Outcome = scan.outcome
  override def output: Seq[Attribute] = exec.output
  override def stages: Seq[Stage] = scan.work.stages

  override def whyNotAggregated: Option[String] = scan.refusal
    .orElse(Some("a stream counts the rows that its scan gives").filter(_ => scan.work.isStream))
    .orElse(Some("its scan has aggregated already").filter(_ => aggregates))
    .orElse(keptLayout)

  override def aggregated(
      all: Seq[Stage],
      wholeStage: Option[WholeStageCodegenExec],
      keys: Seq[NamedExpression],
      columns: Seq[Attribute]): SparkPlan =
    withWork(scan.work.copy(stages = all, wholeStage = wholeStage), columns)

  def aggregates: Boolean = stages.exists(_.isInstanceOf[AggregateStage])

  /** Why no stage may change the scan's columns, if none may. */
  def keptLayout: Option[String] = Some("the scan's grouping or order may spare a shuffle or a sort")
    .filter(_ => exec.keyGroupedPartitioning.nonEmpty || exec.ordering.nonEmpty)

  def withWork(work: ScanWork, output: Seq[Attribute] = exec.output): SparkPlan = {
    val working = SparkLine.swapArgument[SparkPlan](exec, scan, scan.withWork(work))
    SparkLine.swapArgument(working, exec.output, output)
  }
}

private object NativeScanExec {

  /** Those that `plan`'s rows come from, also in earlier stages. */
  def allUnder(plan: SparkPlan): Iterator[IcekeelScan] =
    AdaptivePlans.operators(plan).flatMap(unapply(_).iterator).map(_.scan)

  def unapply(plan: SparkPlan): Option[NativeScanExec] = plan match {
    case exec: DataSourceV2ScanExecBase =>
      Some(exec.scan).collect { case scan: IcekeelScan => new NativeScanExec(exec, scan) }
    case _ => None
  }
}
