package io.icekeel.spark

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.connector.write.{DataWriter, DeltaWriter, Write}
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.datasources.v2.{DataSourceV2Strategy, StreamingDataSourceV2Relation}

trait MajorShims {
  type StreamRelation = StreamingDataSourceV2Relation
  type WebRequest = javax.servlet.http.HttpServletRequest

  def passesLineageApart: Boolean = false

  def planAsSpark(session: SparkSession, plan: LogicalPlan): Seq[SparkPlan] =
    new DataSourceV2Strategy(session).apply(plan)

  def variantPart(value: Any, ordinal: Int): Array[Byte] =
    throw new UnsupportedOperationException("Spark 3 has no variants")

  def write(writer: DataWriter[InternalRow], metadata: InternalRow, row: InternalRow): Unit =
    writer.write(row)
}

abstract class LineWrite(iceberg: Write) extends Write

/** Declares what Spark 4 adds, so that one class can implement it for both. */
trait LineDataWriter extends DataWriter[InternalRow] {
  def write(metadata: InternalRow, row: InternalRow): Unit
}

trait LineDeltaWriter extends DeltaWriter[InternalRow] {
  def reinsert(metadata: InternalRow, row: InternalRow): Unit
}
