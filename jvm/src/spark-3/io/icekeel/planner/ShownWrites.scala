package io.icekeel.planner

import io.icekeel.rowlevel.PositionsWrite
import io.icekeel.write.WrappedWrite
import org.apache.spark.sql.catalyst.util.WriteDeltaProjections
import org.apache.spark.sql.connector.write.{DeltaWrite, Write}
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.datasources.v2.{ReplaceDataExec, WriteDeltaExec}

/** In early releases of Spark 3, a row-level exec names its write only the first time that it is printed. */
private object ShownWrites {
  def of(plan: SparkPlan): SparkPlan = plan match {
    case replace: ReplaceDataExec if isOurs(replace.write) =>
      new ShownReplaceExec(replace.query, replace.refreshCache, replace.write)
    case delta: WriteDeltaExec if isOurs(delta.write) =>
      new ShownDeltaExec(delta.query, delta.refreshCache, delta.projections, delta.write)
    case _ => plan
  }

  private def isOurs(write: Write): Boolean = PositionsWrite.within(write).isInstanceOf[WrappedWrite]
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
