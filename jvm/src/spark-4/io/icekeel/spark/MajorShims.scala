package io.icekeel.spark

import org.apache.spark.sql.{classic, SparkSession}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.connector.metric.CustomTaskMetric
import org.apache.spark.sql.connector.write.{DataWriter, DeltaWriter, Write}
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.datasources.v2.{DataSourceV2Strategy, StreamingDataSourceV2ScanRelation}
import org.apache.spark.unsafe.types.VariantVal

trait MajorShims {
  type StreamRelation = StreamingDataSourceV2ScanRelation
  type WebRequest = jakarta.servlet.http.HttpServletRequest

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
}

abstract class LineWrite(iceberg: Write) extends Write {
  override def reportDriverMetrics(): Array[CustomTaskMetric] = iceberg.reportDriverMetrics()
}

trait LineDataWriter extends DataWriter[InternalRow]

trait LineDeltaWriter extends DeltaWriter[InternalRow]
