package io.icekeel.planner

import io.icekeel.Settings
import io.icekeel.iceberg.Iceberg
import io.icekeel.spark.SparkLine
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.datasources.v2._

/** Wraps the writes that no strategy of ours gets to see on Spark 3.4. */
private object LateWrites {
  def wrapped(plan: SparkPlan): SparkPlan = plan match {
    case _ if !Seq(Settings.Enabled, Settings.WriteEnabled).forall(_.get(plan.conf)) => plan
    // Iceberg's extension plans UPDATE and MERGE, and its strategy comes first.
    case exec: V2ExistingTableWriteExec if Iceberg.owns(exec.write) =>
      val write = new Wrappers(SparkSession.active).write(exec.write)
      shown(SparkLine.swapArgument[SparkPlan](exec, exec.write, write))
    case create: AtomicCreateTableAsSelectExec if Iceberg.owns(create.catalog) =>
      create.copy(catalog = NestedWrite.catalog(create.catalog))
    case replace: AtomicReplaceTableAsSelectExec if Iceberg.owns(replace.catalog) =>
      replace.copy(
        catalog = NestedWrite.catalog(replace.catalog),
        invalidateCache = (_, table, name) => replace.invalidateCache(replace.catalog, table, name))
    case _ => shown(plan)
  }

  private def shown(plan: SparkPlan): SparkPlan = {
    if (plan.isInstanceOf[ReplaceDataExec])
      for (native <- NativeWrite.of(DryRun.withheldWrite(plan).getOrElse(plan))) {
        native.outcome.isRewrite = Some(false)
        native.outcome.noteKept("rewrite", "it needs Spark 3.5 or later")
      }
    ShownWrites.of(plan)
  }
}
