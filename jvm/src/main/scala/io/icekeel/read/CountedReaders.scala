package io.icekeel.read

import io.icekeel.spark.SparkInternals
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.connector.metric.CustomTaskMetric
import org.apache.spark.sql.connector.read.{InputPartition, PartitionReader, PartitionReaderFactory}
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.vectorized.ColumnarBatch

/**
 * A stream reports `rowsGiven` as its number of input rows, so the rows that a reader drops are added to it.
 * The reader has already added just those to its task's input.
 */
private final class CountedReaders(readers: PartitionReaderFactory, rowsGiven: SQLMetric)
    extends PartitionReaderFactory {
  override def supportColumnarReads(partition: InputPartition): Boolean = true

  override def createReader(partition: InputPartition): PartitionReader[InternalRow] =
    readers.createReader(partition)

  override def createColumnarReader(partition: InputPartition): PartitionReader[ColumnarBatch] =
    new PartitionReader[ColumnarBatch] {
      private val reader: PartitionReader[ColumnarBatch] = readers.createColumnarReader(partition)
      private var dropped: Long = 0

      override def next(): Boolean = {
        val before = SparkInternals.inputRecords()
        try reader.next()
        finally dropped += SparkInternals.inputRecords() - before
      }

      override def get(): ColumnarBatch = reader.get()
      override def currentMetricsValues(): Array[CustomTaskMetric] = reader.currentMetricsValues()

      override def close(): Unit = {
        rowsGiven.add(dropped.max(0))
        dropped = 0
        reader.close()
      }
    }
}
