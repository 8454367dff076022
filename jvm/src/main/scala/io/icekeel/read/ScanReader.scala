package io.icekeel.read

import io.icekeel.Counter
import io.icekeel.bridge.{NativeScan, ReadBridge}
import io.icekeel.compute.InSpark
import io.icekeel.proto.ScanPlan
import io.icekeel.spark.SparkInternals
import org.apache.hadoop.fs.FileSystem
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.connector.metric.CustomTaskMetric
import org.apache.spark.sql.connector.read.{InputPartition, PartitionReader, PartitionReaderFactory}
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.vectorized.ColumnarBatch

/** `iceberg` serves an executor on which the library does not load, or has no room. */
private final class ScanReaderFactory(job: ScanJob, iceberg: PartitionReaderFactory)
    extends PartitionReaderFactory {
  override def supportColumnarReads(partition: InputPartition): Boolean = true

  override def createReader(partition: InputPartition): PartitionReader[InternalRow] =
    throw new UnsupportedOperationException("IcekeelScan is columnar")

  override def createColumnarReader(partition: InputPartition): PartitionReader[ColumnarBatch] =
    if (job.library.failure.nonEmpty) javaReader(partition)
    else {
      val native = job.open(partition)
      if (job.isStrict) native else new ReaderWithinCap(native, () => javaReader(partition))
    }

  private def javaReader(partition: InputPartition): PartitionReader[ColumnarBatch] = job.finishing(
    if (iceberg.supportColumnarReads(partition)) iceberg.createColumnarReader(partition)
    else new RowsAsBatches(iceberg.createReader(partition), job.schema),
    () => true
  )
}

private final class ScanReader(plan: ScanPlan, schema: StructType, output: StructType, bridge: ReadBridge)
    extends PartitionReader[ColumnarBatch] {
  private val scan: NativeScan = NativeScan.open(plan, schema, output, bridge)
  private var rowsLeftToSpark: Long = 0
  private val inputStatistics: FileSystem.Statistics = SparkInternals.inputStatistics()
  private var split: Int = -1
  private var bytesReported: Long = 0

  override def next(): Boolean = {
    val rowsBefore = scan.rowsScanned
    val hasBatch = scan.next()
    SparkInternals.addInputRecords(scan.rowsScanned - rowsBefore - scan.batch.numRows)
    val bytesRead = scan.bytesDirect + scan.bytesBridged
    inputStatistics.incrementBytesRead(bytesRead - bytesReported)
    bytesReported = bytesRead
    if (hasBatch && scan.split != split) {
      split = scan.split
      val current = plan.getSplits(split)
      SparkInternals.setInputFile(current.getFile.getLocation.getUri, current.getStart, current.getLength)
    }
    if (scan.sumOverflowed) InSpark.overflowSum()
    if (isLeftToSpark) rowsLeftToSpark += scan.batch.numRows
    hasBatch
  }

  def isLeftToSpark: Boolean = scan.isLeftToSpark

  override def get(): ColumnarBatch = scan.batch

  /** The first two are Iceberg's own metrics. */
  override def currentMetricsValues(): Array[CustomTaskMetric] = Array(
    Counter("numSplits", plan.getSplitsCount.toLong),
    Counter("numDeletes", scan.rowsDeleted),
    Counter(ScanMetrics.BytesDirect, scan.bytesDirect),
    Counter(ScanMetrics.BytesBridged, scan.bytesBridged),
    Counter(ScanMetrics.RowGroupsRead, scan.rowGroupsRead),
    Counter(ScanMetrics.RowGroupsPruned, scan.rowGroupsPruned),
    Counter(ScanMetrics.RowsSkipped, scan.rowsSkipped),
    Counter(ScanMetrics.RowsScanned, scan.rowsScanned),
    Counter(ScanMetrics.RowsLeftToSpark, rowsLeftToSpark)
  )

  override def close(): Unit = {
    SparkInternals.unsetInputFile()
    scan.close()
  }
}
