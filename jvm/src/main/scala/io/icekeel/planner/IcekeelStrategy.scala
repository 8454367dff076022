package io.icekeel.planner

import scala.annotation.nowarn

import io.icekeel.Settings
import io.icekeel.gate.{Fallback, Gate, RuntimeRules}
import io.icekeel.iceberg.Iceberg
import io.icekeel.read.{DeclinedScan, IcekeelScan, ScanJob, WrappedScan}
import io.icekeel.spark.{SparkLine, StreamScanExec}
import io.icekeel.write._
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.planning.PhysicalOperation
import org.apache.spark.sql.catalyst.plans.logical.{Aggregate, LogicalPlan, V2WriteCommand}
import org.apache.spark.sql.connector.read.{InputPartition, LocalScan, Scan}
import org.apache.spark.sql.connector.write.{DeltaWrite, Write}
import org.apache.spark.sql.connector.write.streaming.StreamingWrite
import org.apache.spark.sql.execution.{PlanLater, SparkPlan, SparkStrategy}
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.execution.datasources.v2._
import org.apache.spark.sql.execution.streaming.continuous.WriteToContinuousDataSource
import org.apache.spark.sql.execution.streaming.sources.MicroBatchWrite
import org.apache.spark.sql.internal.SQLConf

/**
 * Lets Spark plan each Iceberg scan and write, with Iceberg's object wrapped in the gate's verdict. A planner
 * strategy is the one hook that sees subqueries, nested executions and plans without a shuffle alike, and
 * whose result shows in `EXPLAIN`.
 */
final class IcekeelStrategy(session: SparkSession) extends SparkStrategy {
  private def conf: SQLConf = SparkLine.conf(session)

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
    case PhysicalOperation(_, _, relation: DataSourceV2ScanRelation) if wantsScan(relation.scan) =>
      planScan(plan, relation)

    case aggregate: Aggregate if SparkLine.isRunning =>
      aggregate.child match {
        case PhysicalOperation(_, _, relation: DataSourceV2ScanRelation)
            if wantsScan(relation.scan) && takesWork(relation) =>
          planAggregate(aggregate, relation)
        case _ => Nil
      }

    case PhysicalOperation(_, _, relation: StreamingDataSourceV2ScanRelation) if wantsScan(relation.scan) =>
      SparkLine
        .planAsSpark(session, plan)
        .map(_.transformUp { case exec: MicroBatchScanExec => planMicroBatch(exec) })

    case command: V2WriteCommand if command.productIterator.exists(isWantedWrite) =>
      SparkLine.planAsSpark(session, plan).map {
        case exec: V2ExistingTableWriteExec =>
          SparkLine.swapArgument[SparkPlan](exec, exec.write, wrapWrite(exec.write))
        case other => other
      }

    case WriteToDataSourceV2(_, microBatch: MicroBatchWrite, _, metrics)
        if wantsWrite(microBatch.writeSupport) =>
      val write = SparkLine.rewrap(microBatch, wrapStream(microBatch.writeSupport))
      SparkLine.planAsSpark(session, plan).map {
        case exec: WriteToDataSourceV2Exec =>
          exec.copy(batchWrite = write, writeMetrics = metrics ++ WriteMetrics.own)
        case other => other
      }

    case continuous: WriteToContinuousDataSource if wantsWrite(continuous.write) =>
      SparkLine.planAsSpark(session, continuous.copy(write = wrapStream(continuous.write)))

    case _ => Nil
  }

  private def planScan(plan: LogicalPlan, relation: DataSourceV2ScanRelation): Seq[SparkPlan] = {
    val wrapped = SparkLine.swapArgument[LogicalPlan](relation, relation.scan, wrapScan(relation.scan, None))
    val planned =
      SparkLine.planAsSpark(session, plan.transformUp { case leaf if leaf eq relation => wrapped })
    if (SparkLine.isRunning && takesWork(relation)) planned.map(Pushdown.filter) else planned
  }

  /** Spark's plan for an aggregate has its rows still to be planned, under the partial aggregate. */
  private def planAggregate(aggregate: Aggregate, relation: DataSourceV2ScanRelation): Seq[SparkPlan] = {
    val planned = SparkLine.planAggregateAsSpark(session, aggregate)
    for {
      plan <- planned
      partial <- plan.collectFirst {
        case partial: BaseAggregateExec if partial.child == PlanLater(aggregate.child) => partial
      }.toSeq
      rows <- planScan(aggregate.child, relation)
      scan <- Pushdown.aggregate(partial, rows)
    } yield plan.transformUp { case node if node eq partial => scan }
  }

  /** The scan of an UPDATE, a DELETE or a MERGE must give every row of each file that it replaces. */
  private def takesWork(relation: DataSourceV2ScanRelation): Boolean =
    Settings.PushdownEnabled.get(conf) && !SparkLine.isRowLevelOperation(relation)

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

  private def wrapScan(scan: Scan, partitions: Option[Seq[InputPartition]]): WrappedScan =
    new Gate(conf).scan(scan, partitions) match {
      case Left(fallback) => new DeclinedScan(scan, fallback)
      case Right(subject) =>
        new IcekeelScan(scan, ScanJob(scan.readSchema(), subject.routes.route, subject.library, conf))
    }

  private def planMicroBatch(exec: MicroBatchScanExec): SparkPlan = {
    val scan = wrapScan(exec.scan, Some(exec.inputPartitions))
    val readers = scan match {
      case native: IcekeelScan => native.readers(exec.readerFactory)
      case _ => exec.readerFactory
    }
    StreamScanExec(exec.output, scan, exec.stream, new StreamScanExec.Planned(exec.inputPartitions, readers))
  }

  private def wrapWrite(write: Write): Write = (accept(write), write) match {
    case (Left(fallback), delta: DeltaWrite) => new DeclinedDeltaWrite(delta, fallback)
    case (Left(fallback), _) => new DeclinedWrite(write, fallback)
    case (Right(None), _) => write
    case (Right(Some(job)), delta: DeltaWrite) => new IcekeelDeltaWrite(delta, job)
    case (Right(Some(job)), _) => new IcekeelWrite(write, job)
  }

  private def wrapStream(write: StreamingWrite): StreamingWrite =
    accept(write).fold(
      new DeclinedStreamingWrite(write, _),
      _.fold(write)(new IcekeelStreamingWrite(write, _)))

  /** There is no job for a write of delete files alone. */
  private def accept(write: AnyRef): Either[Fallback, Option[WriteJob]] =
    new Gate(conf).write(write).map(subject => subject.parquet.map(WriteJob(subject, _, conf)))
}
