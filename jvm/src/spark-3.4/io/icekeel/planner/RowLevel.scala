package io.icekeel.planner

import io.icekeel.Settings
import io.icekeel.iceberg.Iceberg
import io.icekeel.spark.SparkLine
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, V2WriteCommand}
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.datasources.v2.{DataSourceV2ScanRelation, ReplaceDataExec, V2ExistingTableWriteExec}

/** On Spark 3.4 Iceberg's extension plans UPDATE and MERGE, so row-level statements keep their queries. */
private final class RowLevel(session: SparkSession) {
  def replanned(command: V2WriteCommand, exec: SparkPlan): Option[(LogicalPlan, SparkPlan)] = {
    RowLevel.noteKept(exec)
    None
  }
}

private object RowLevel {
  def isMerge(plan: LogicalPlan): Boolean = plan.nodeName == "MergeRows"

  def findsChanges(relation: DataSourceV2ScanRelation): Boolean = false

  /** The extension's strategy comes before ours, so its writes are wrapped only now. */
  def withLateWrites(plan: SparkPlan): SparkPlan = plan match {
    case exec: V2ExistingTableWriteExec
        if Iceberg.owns(exec.write) && Seq(Settings.Enabled, Settings.WriteEnabled).forall(_.get(plan.conf)) =>
      val wrapped = SparkLine.swapArgument[SparkPlan](exec, exec.write, new Wrappers(SparkSession.active).write(exec.write))
      noteKept(DryRun.withheldWrite(wrapped).getOrElse(wrapped))
      wrapped
    case _ => plan
  }

  private def noteKept(exec: SparkPlan): Unit =
    for (write <- NativeWrite.of(exec) if exec.isInstanceOf[ReplaceDataExec]) {
      write.outcome.isRewrite = Some(false)
      write.outcome.noteKept("rewrite", "it needs Spark 3.5 or later")
    }
}
