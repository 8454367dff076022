package io.icekeel.spark

import io.icekeel.iceberg.ReplacedFiles
import org.apache.spark.sql.{classic, SparkSession}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, ReplaceData}
import org.apache.spark.sql.connector.metric.CustomTaskMetric
import org.apache.spark.sql.connector.write.{DataWriter, DeltaWriter, Write}
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.datasources.v2.{
  DataSourceV2Strategy,
  DataWritingSparkTask,
  ReplaceDataExec,
  StreamingDataSourceV2ScanRelation
}
import org.apache.spark.unsafe.types.VariantVal

trait MajorShims {
  type StreamRelation = StreamingDataSourceV2ScanRelation

  /** Whether a writer gets row lineage beside a row, and not in it. */
  def passesLineageApart: Boolean = true

  /** Plans a data source node as Spark would. */
  def planAsSpark(session: SparkSession, plan: LogicalPlan): Seq[SparkPlan] =
    new DataSourceV2Strategy(session.asInstanceOf[classic.SparkSession]).apply(plan)

  /** What a variant vector's child at `ordinal` holds. */
  def variantPart(value: Any, ordinal: Int): Array[Byte] = {
    val variant = value.asInstanceOf[VariantVal]
    if (ordinal == 0) variant.getValue else variant.getMetadata
  }

  def write(writer: DataWriter[InternalRow], metadata: InternalRow, row: InternalRow): Unit =
    writer.write(metadata, row)

  def reinsert(writer: DeltaWriter[InternalRow], metadata: InternalRow, row: InternalRow): Unit =
    writer.reinsert(metadata, row)

  /** The table's columns in a copy-on-write statement's query, and then any of row lineage. */
  def writtenColumns(statement: ReplaceData): Seq[Attribute] = {
    val (columns, projections) = (statement.query.output, statement.projections)
    val metadata = projections.metadataProjection.toSeq.flatMap(SparkLine.ordinalsOf).map(columns)
    SparkLine.ordinalsOf(projections.rowProjection).map(columns) ++
      ReplacedFiles.LineageColumns.flatMap(name => metadata.find(_.name == name))
  }

  /** With no metadata to pick out, it hands its query's rows to the writer as they are. */
  def takingPlainRows(exec: ReplaceDataExec): Option[ReplaceDataExec] =
    Some(exec.copy(projections = exec.projections.copy(metadataProjection = None)))
      .filter(_.writingTask eq DataWritingSparkTask)
}

abstract class LineWrite(iceberg: Write) extends Write {
  override def reportDriverMetrics(): Array[CustomTaskMetric] = iceberg.reportDriverMetrics()
}

trait LineDataWriter extends DataWriter[InternalRow]

trait LineDeltaWriter extends DeltaWriter[InternalRow]
