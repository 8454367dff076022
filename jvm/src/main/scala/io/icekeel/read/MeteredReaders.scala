package io.icekeel.read

import io.icekeel.report.Meter
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.connector.read.{InputPartition, PartitionReader, PartitionReaderFactory}
import org.apache.spark.sql.vectorized.ColumnarBatch

/** Gives Iceberg's own readers, and has the report count their tasks. */
private final class MeteredReaders(iceberg: PartitionReaderFactory, meter: Meter)
    extends PartitionReaderFactory {
  override def supportColumnarReads(partition: InputPartition): Boolean =
    iceberg.supportColumnarReads(partition)

  override def createReader(partition: InputPartition): PartitionReader[InternalRow] =
    meter.measuring(iceberg.createReader(partition))

  override def createColumnarReader(partition: InputPartition): PartitionReader[ColumnarBatch] =
    meter.measuring(iceberg.createColumnarReader(partition))
}
