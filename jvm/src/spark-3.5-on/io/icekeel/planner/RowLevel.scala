package io.icekeel.planner

import io.icekeel.Settings
import io.icekeel.gate.Gate
import io.icekeel.iceberg.ReplacedFiles
import io.icekeel.rowlevel.{Positions, PositionsWrite}
import io.icekeel.spark.{ProjectedRows, RowLevelShims, SparkLine}
import io.icekeel.write.IcekeelWrite
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.expressions.AttributeReference
import org.apache.spark.sql.catalyst.plans.logical.{
  LogicalPlan,
  MergeRows,
  ReplaceData,
  V2WriteCommand,
  WriteDelta
}
import org.apache.spark.sql.execution.{PlanLater, SparkPlan}
import org.apache.spark.sql.execution.datasources.v2.{
  DataSourceV2ScanRelation,
  ReplaceDataExec,
  WriteDeltaExec
}
import org.apache.spark.sql.types.{BinaryType, StructField}

/** Gives a DELETE, UPDATE or MERGE another query, in which what does not change crosses no shuffle. */
private final class RowLevel(session: SparkSession) {
  private def switchedOff: Option[String] =
    Settings.switchedOff(
      SparkLine.conf(session),
      Settings.RowLevelEnabled,
      Settings.ScanEnabled,
      Settings.PushdownEnabled)

  /** `exec` is Spark's for `command`, with its write wrapped. Gives the query that its new exec will plan. */
  def replanned(command: V2WriteCommand, exec: SparkPlan): Option[(LogicalPlan, SparkPlan)] =
    (command, exec) match {
      case (statement: ReplaceData, replace: ReplaceDataExec) =>
        Some(replace.write).collect { case write: IcekeelWrite => write }.flatMap { write =>
          val attempt = rewritten(statement, replace, write)
          write.outcome.isRewrite = Some(attempt.isRight)
          attempt.left.foreach(write.outcome.noteKept("rewrite", _))
          attempt.toOption
        }
      case (statement: WriteDelta, delta: WriteDeltaExec)
          if switchedOff.isEmpty && !Settings.ExplainOnly.get(exec.conf) && scanOf(statement).exists(
            isNative) =>
        packed(statement, delta)
      case _ => None
    }

  /** Or why it stays on Spark's plan. */
  private def rewritten(
      statement: ReplaceData,
      exec: ReplaceDataExec,
      write: IcekeelWrite): Either[String, (LogicalPlan, SparkPlan)] =
    Gate
      .attempt(for {
        _ <- switchedOff.toLeft(())
        scanned <- scanOf(statement).toRight(Rewriting.UnknownShape)
        plain <- RowLevelShims.takingPlainRows(exec).toRight(Rewriting.UnknownShape)
        planned <- new Rewriting(session, statement, scanned, write).planned
        (checked, query) = planned
      } yield (query, plain.copy(query = PlanLater(query), write = checked)))
      .fold(unknown => Left(unknown.mkString), identity)

  private def scanOf(statement: V2WriteCommand): Option[DataSourceV2ScanRelation] =
    statement.query.collectFirst {
      case relation: DataSourceV2ScanRelation if SparkLine.isRowLevelOperation(relation) => relation
    }

  private def isNative(relation: DataSourceV2ScanRelation): Boolean =
    new Wrappers(session).nativeScan(relation.scan, relation.output).nonEmpty

  private def packed(statement: WriteDelta, exec: WriteDeltaExec): Option[(LogicalPlan, SparkPlan)] = {
    val (id, column) = (exec.projections.rowIdProjection, StructField("positions", BinaryType))
    val ordinals = ProjectedRows.ordinalsOf(id)
    val withPositions = ProjectedRows.withField(id, column, statement.query.output.size)
    for {
      query <- new WriteLayout(statement.query)
        .above(Positions(ordinals.head, ordinals.last, AttributeReference(column.name, column.dataType)(), _))
      if id.schema.map(_.name) == Seq(ReplacedFiles.FileColumn, ReplacedFiles.PositionColumn)
    } yield {
      val projections = exec.projections.copy(rowIdProjection = withPositions)
      (
        query,
        exec.copy(
          query = PlanLater(query),
          projections = projections,
          write = new PositionsWrite(exec.write)))
    }
  }
}

private object RowLevel {
  def isMerge(plan: LogicalPlan): Boolean = plan.isInstanceOf[MergeRows]

  /** Whether the scan is a [[Finder]]'s. */
  def findsChanges(relation: DataSourceV2ScanRelation): Boolean =
    relation.scan.getClass.getSimpleName == "SparkCopyOnWriteScan" && !SparkLine.isRowLevelOperation(relation)
}
