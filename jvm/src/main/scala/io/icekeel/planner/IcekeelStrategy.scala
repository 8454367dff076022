package io.icekeel.planner

import scala.annotation.nowarn

import io.icekeel.Settings
import io.icekeel.gate.{Gate, RuntimeRules}
import io.icekeel.iceberg.Iceberg
import io.icekeel.read.{IcekeelScan, ScanWork, StreamScanExec}
import io.icekeel.rowlevel.{Positions, PositionsExec, Rewrite, RewriteExec}
import io.icekeel.spark.SparkLine
import io.icekeel.write.WriteMetrics
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.expressions.{AttributeSet, Expression}
import org.apache.spark.sql.catalyst.planning.PhysicalOperation
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, MergeRows, Sort, V2WriteCommand}
import org.apache.spark.sql.connector.read.{LocalScan, Scan}
import org.apache.spark.sql.connector.write.Write
import org.apache.spark.sql.execution.{SparkPlan, SparkStrategy}
import org.apache.spark.sql.execution.datasources.v2._
import org.apache.spark.sql.execution.streaming.continuous.WriteToContinuousDataSource
import org.apache.spark.sql.execution.streaming.sources.MicroBatchWrite
import org.apache.spark.sql.internal.SQLConf

/**
 * Lets Spark plan each Iceberg scan and write, with Iceberg's object wrapped in the gate's verdict. A planner
 * strategy is the one hook that sees subqueries, nested executions and plans without a shuffle alike, and
 * whose result shows in `EXPLAIN`. Optimiser rules run too early to wrap anything.
 */
final class IcekeelStrategy(session: SparkSession) extends SparkStrategy {
  private def conf: SQLConf = SparkLine.conf(session)

  private def wrappers: Wrappers = new Wrappers(session)

  override def apply(plan: LogicalPlan): Seq[SparkPlan] =
    try planIceberg(plan)
    catch {
      // On another Spark line even the wrappers that show a fallback may not link.
      case _: LinkageError if !SparkLine.isRunning =>
        RuntimeRules.SparkVersion(SparkLine.runningVersion).foreach(Gate.logOnce)
        Nil
    }

  // Spark still plans streamed writes through the deprecated `WriteToDataSourceV2`.
  @nowarn("cat=deprecation")
  private def planIceberg(plan: LogicalPlan): Seq[SparkPlan] = plan match {
    case PhysicalOperation(_, filter, relation: DataSourceV2ScanRelation) if wantsScan(relation.scan) =>
      planScan(plan, filter, relation)

    case PhysicalOperation(columns, filter, relation: SparkLine.StreamRelation) if wantsScan(relation.scan) =>
      SparkLine.planAsSpark(session, plan).map(planMicroBatch(_, AttributeSet(columns ++ filter), filter))

    case command: V2WriteCommand if command.productIterator.exists(isWantedWrite) =>
      SparkLine.planAsSpark(session, plan).map {
        case exec: V2ExistingTableWriteExec =>
          val wrapped = SparkLine.swapArgument[SparkPlan](exec, exec.write, wrappers.write(exec.write))
          val changed = if (SparkLine.isRunning) new RowLevel(session).replanned(command, wrapped) else None
          changed.fold(marked(command.query)(wrapped)) { case (query, write) => marked(query)(write) }
        case other => other
      }

    case WriteToDataSourceV2(_, microBatch: MicroBatchWrite, query, metrics)
        if wantsWrite(microBatch.writeSupport) =>
      val write = SparkLine.rewrap(microBatch, wrappers.stream(microBatch.writeSupport))
      SparkLine.planAsSpark(session, plan).map {
        case exec: WriteToDataSourceV2Exec =>
          marked(query)(exec.copy(batchWrite = write, writeMetrics = metrics ++ WriteMetrics.declared))
        case other => other
      }

    case continuous: WriteToContinuousDataSource if wantsWrite(continuous.write) =>
      SparkLine.planAsSpark(session, continuous.copy(write = wrappers.stream(continuous.write)))

    case Rewrite(job, output, changes) => Seq(RewriteExec(job, output, planLater(changes)))

    case Positions(file, position, packed, rows) =>
      Seq(PositionsExec(file, position, packed, planLater(rows)))

    case sort: Sort if SparkLine.isRunning =>
      JoinOrders.markUnder(sort)
      Nil
    case merge: MergeRows if SparkLine.isRunning =>
      JoinOrders.markUnder(merge)
      Nil

    case _ => Nil
  }

  private def marked(query: LogicalPlan)(write: SparkPlan): SparkPlan = {
    if (SparkLine.isRunning) NativeWrite.of(write).flatMap(_.feeding).foreach(_.mark(query))
    write
  }

  private def planScan(
      plan: LogicalPlan,
      filter: Seq[Expression],
      relation: DataSourceV2ScanRelation): Seq[SparkPlan] = {
    val scan = wrappers.scan(relation.scan, relation.output, filter, None, refusal(relation)) match {
      case native: IcekeelScan if Finder.is(relation) => native.withWork(ScanWork(findsChanges = true))
      case other => other
    }
    val wrapped = SparkLine.swapArgument[LogicalPlan](relation, relation.scan, scan)
    SparkLine.planAsSpark(session, plan.transformUp { case leaf if leaf eq relation => wrapped })
  }

  private def switchedOff: Option[String] =
    Some(s"${Settings.PushdownEnabled.key} is false").filterNot(_ => Settings.PushdownEnabled.get(conf))

  private def refusal(relation: DataSourceV2ScanRelation): Option[String] = switchedOff.orElse(
    Some("a copy-on-write statement needs every row of the files that it replaces")
      .filter(_ => SparkLine.isRunning && SparkLine.replacesFiles(relation)))

  /** Iceberg answers some aggregates from metadata, with a `LocalScan`. */
  private def wantsScan(scan: Scan): Boolean =
    Iceberg.owns(scan) && !scan.isInstanceOf[LocalScan] && Settings.Enabled.get(conf) && Settings.ScanEnabled
      .get(conf)

  private def wantsWrite(write: AnyRef): Boolean =
    Iceberg.owns(write) && Settings.Enabled.get(conf) && Settings.WriteEnabled.get(conf)

  private def isWantedWrite(argument: Any): Boolean = argument match {
    case Some(write: Write) => wantsWrite(write)
    case _ => false
  }

  /** By copying, since Spark takes our exec for equal to its own, and a transform would keep that. */
  private def planMicroBatch(plan: SparkPlan, needed: AttributeSet, filter: Seq[Expression]): SparkPlan =
    plan match {
      case exec: MicroBatchScanExec =>
        val (columns, places) =
          exec.output.zipWithIndex.filter(column => switchedOff.nonEmpty || needed.contains(column._1)).unzip
        wrappers.scan(exec.scan, columns, filter, Some(exec.inputPartitions), switchedOff) match {
          case native: IcekeelScan =>
            StreamScanExec(exec, columns, native.withWork(ScanWork(columns = Some(places), isStream = true)))
          case declined => StreamScanExec(exec, exec.output, declined)
        }
      case _ =>
        plan.children.foldLeft(plan)((parent, child) =>
          SparkLine.swapArgument[SparkPlan](parent, child, planMicroBatch(child, needed, filter)))
    }
}
