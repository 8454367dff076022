package io.icekeel.planner

import io.icekeel.read.{IcekeelScan, ScanWork}
import io.icekeel.spark.SparkLine
import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanExecBase

/**
 * Spark's exec of a native scan. It stays Spark's whatever stages the scan takes on, so dynamic pruning and
 * locality need no exec of ours.
 */
private final class NativeScanExec(val exec: DataSourceV2ScanExecBase, val scan: IcekeelScan) {

  /** Why no stage may change the scan's columns, if none may. */
  def keptLayout: Option[String] = Some("the scan's grouping or order may spare a shuffle or a sort")
    .filter(_ => exec.keyGroupedPartitioning.nonEmpty || exec.ordering.nonEmpty)

  def withWork(work: ScanWork, output: Seq[Attribute] = exec.output): SparkPlan = {
    val working = SparkLine.swapArgument[SparkPlan](exec, scan, scan.withWork(work))
    SparkLine.swapArgument(working, exec.output, output)
  }
}

private object NativeScanExec {
  def unapply(plan: SparkPlan): Option[NativeScanExec] = plan match {
    case exec: DataSourceV2ScanExecBase =>
      Some(exec.scan).collect { case scan: IcekeelScan => new NativeScanExec(exec, scan) }
    case _ => None
  }
}
