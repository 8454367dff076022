package io.icekeel.spark

import io.icekeel.iceberg.ReplacedFiles
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.catalyst.plans.logical.ReplaceData
import org.apache.spark.sql.connector.write.DeltaWriter
import org.apache.spark.sql.execution.datasources.v2.{DataWritingSparkTask, ReplaceDataExec}

/** Apart from [[SparkLine]], which must link on every line. */
object RowLevelShims {
  def reinsert(writer: DeltaWriter[InternalRow], metadata: InternalRow, row: InternalRow): Unit =
    writer.reinsert(metadata, row)

  /** The table's columns in a copy-on-write statement's query, and then any of row lineage. */
  def writtenColumns(statement: ReplaceData): Seq[Attribute] = {
    val (columns, projections) = (statement.query.output, statement.projections)
    val metadata = projections.metadataProjection.toSeq.flatMap(ProjectedRows.ordinalsOf).map(columns)
    ProjectedRows.ordinalsOf(projections.rowProjection).map(columns) ++
      ReplacedFiles.LineageColumns.flatMap(name => metadata.find(_.name == name))
  }

  /** With no metadata to pick out, it hands its query's rows to the writer as they are. */
  def takingPlainRows(exec: ReplaceDataExec): Option[ReplaceDataExec] =
    Some(exec.copy(projections = exec.projections.copy(metadataProjection = None)))
      .filter(_.writingTask eq DataWritingSparkTask)
}
