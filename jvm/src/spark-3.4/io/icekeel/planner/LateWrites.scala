package io.icekeel.planner

import io.icekeel.Settings
import io.icekeel.iceberg.Iceberg
import io.icekeel.spark.SparkLine
import io.icekeel.write.WrappedWrite
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.util.WriteDeltaProjections
import org.apache.spark.sql.connector.write.{DeltaWrite, Write}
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

  /** Spark's row-level execs name their write only the first time that they are printed. */
  private def shown(plan: SparkPlan): SparkPlan = plan match {
    case replace: ReplaceDataExec if isOurs(replace.write) =>
      for (native <- NativeWrite.of(DryRun.withheldWrite(plan).getOrElse(plan))) {
        native.outcome.isRewrite = Some(false)
        native.outcome.noteKept("rewrite", "it needs Spark 3.5 or later")
      }
      new ShownReplaceExec(replace.query, replace.refreshCache, replace.write)
    case delta: WriteDeltaExec if isOurs(delta.write) =>
      new ShownDeltaExec(delta.query, delta.refreshCache, delta.projections, delta.write)
    case _ => plan
  }

  private def isOurs(write: AnyRef): Boolean = write.isInstanceOf[WrappedWrite]
}

private final class ShownReplaceExec(rows: SparkPlan, refresh: () => Unit, wrapped: Write)
    extends ReplaceDataExec(rows, refresh, wrapped) {
  override def nodeName: String = "ReplaceData"

  override def argString(maxFields: Int): String = write.toString

  override protected def withNewChildInternal(newChild: SparkPlan): ReplaceDataExec =
    new ShownReplaceExec(newChild, refreshCache, write)
}

private final class ShownDeltaExec(
    rows: SparkPlan,
    refresh: () => Unit,
    parts: WriteDeltaProjections,
    wrapped: DeltaWrite)
    extends WriteDeltaExec(rows, refresh, parts, wrapped) {
  override def nodeName: String = "WriteDelta"

  override def argString(maxFields: Int): String = write.toString

  override protected def withNewChildInternal(newChild: SparkPlan): WriteDeltaExec =
    new ShownDeltaExec(newChild, refreshCache, projections, write)
}
