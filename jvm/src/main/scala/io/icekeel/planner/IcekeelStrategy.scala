package io.icekeel.planner

import scala.annotation.nowarn

import io.icekeel.{SettingKeys, Settings}
import io.icekeel.gate.{Gate, RuntimeRules}
import io.icekeel.iceberg.Iceberg
import io.icekeel.read.{DeclinedScan, IcekeelScan, ScanWork, StreamScanExec}
import io.icekeel.report.Report
import io.icekeel.rowlevel.{Positions, PositionsExec, Rewrite, RewriteExec}
import io.icekeel.spark.SparkLine
import io.icekeel.write.{DeclinedStreamingWrite, WriteMetrics}
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.expressions.{AttributeSet, Expression}
import org.apache.spark.sql.catalyst.planning.PhysicalOperation
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, ReturnAnswer, Sort, V2WriteCommand}
import org.apache.spark.sql.connector.read.{LocalScan, Scan}
import org.apache.spark.sql.connector.write.Write
import org.apache.spark.sql.connector.write.streaming.StreamingWrite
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
      // On another line or build of Spark even the wrappers that show a fallback may not link.
      case _: LinkageError if !SparkLine.isRunning =>
        RuntimeRules.ofSpark.foreach(Gate.logOnce)
        Nil
    }

  // Spark still plans streamed writes through the deprecated `WriteToDataSourceV2`.
  @nowarn("cat=deprecation")
  private def planIceberg(plan: LogicalPlan): Seq[SparkPlan] = plan match {
    // Spark puts this on top of each plan, so it comes before any setting is read.
    case _: ReturnAnswer if SparkLine.isRunning =>
      SettingKeys.reconcile(conf)
      Report.of(session.sparkContext)
      Nil
    case PhysicalOperation(_, filter, relation: DataSourceV2ScanRelation) if wantsScan(relation.scan) =>
      planScan(plan, filter, relation)

    case PhysicalOperation(columns, filter, relation: SparkLine.StreamRelation) if wantsScan(relation.scan) =>
      SparkLine.planAsSpark(session, plan).map(planMicroBatch(_, AttributeSet(columns ++ filter), filter))

    case command: V2WriteCommand if command.productIterator.exists(isWantedWrite) =>
      SparkLine.planAsSpark(session, plan).map {
        case exec: V2ExistingTableWriteExec =>
          val wrapped = SparkLine.swapArgument[SparkPlan](exec, exec.write, wrappers.write(exec.write))
          if (SparkLine.isRunning) replanned(command, wrapped) else wrapped
        case other => other
      }

    case WriteToDataSourceV2(_, microBatch: MicroBatchWrite, query, metrics)
        if wantsWrite(microBatch.writeSupport) =>
      val write = wrappers.stream(microBatch.writeSupport)
      val withheld = Some(write).collect { case declined: DeclinedStreamingWrite =>
        declined.withheld
      }.flatten
      SparkLine.planAsSpark(session, plan).map {
        case exec: WriteToDataSourceV2Exec =>
          def taking(stream: StreamingWrite): SparkPlan =
            exec.copy(
              batchWrite = SparkLine.rewrap(microBatch, stream),
              writeMetrics = metrics ++ WriteMetrics.declared)
          withheld.map(taking).foreach(marked(query))
          marked(query)(taking(write))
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
    case _ =>
      if (SparkLine.isRunning && RowLevel.isMerge(plan)) JoinOrders.markUnderMerge(plan)
      Nil
  }

  private def replanned(command: V2WriteCommand, wrapped: SparkPlan): SparkPlan = {
    val rowLevel = new RowLevel(session)
    DryRun.withheldWrite(wrapped) match {
      case Some(withheld) =>
        if (rowLevel.replanned(command, withheld).isEmpty) marked(command.query)(withheld)
        else NativeWrite.of(withheld).foreach(_.outcome.rehearsed = Some(Seq("IcekeelRewrite")))
        wrapped
      case None =>
        val (query, write) = rowLevel.replanned(command, wrapped).getOrElse((command.query, wrapped))
        marked(query)(write)
    }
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
      case native: IcekeelScan if RowLevel.findsChanges(relation) =>
        native.withWork(ScanWork(findsChanges = true))
      // Whether it would have been replaced is shown on the statement's write.
      case declined: DeclinedScan if SparkLine.isRunning && SparkLine.replacesFiles(relation) =>
        declined.withheld.foreach(_.outcome.rehearsed = Some(Nil))
        declined
      case other => other
    }
    val wrapped = SparkLine.swapArgument[LogicalPlan](relation, relation.scan, scan)
    SparkLine.planAsSpark(session, plan.transformUp { case leaf if leaf eq relation => wrapped })
  }

  private def switchedOff: Option[String] = Settings.switchedOff(conf, Settings.PushdownEnabled)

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
          case declined: DeclinedScan =>
            StreamScanExec(exec, exec.output, declined.withholding(ScanWork(isStream = true)))
        }
      case _ =>
        plan.children.foldLeft(plan)((parent, child) =>
          SparkLine.swapArgument[SparkPlan](parent, child, planMicroBatch(child, needed, filter)))
    }
}
