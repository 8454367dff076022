package io.icekeel.read

import io.icekeel.{BytesMetric, MillisMetric, PeakMemoryMetric, SumMetric}
import org.apache.spark.sql.connector.metric.CustomMetric

object ScanMetrics {
  val BytesDirect: String = "icekeelBytesReadDirect"
  val BytesBridged: String = "icekeelBytesReadBridge"
  val RowGroupsRead: String = "icekeelRowGroupsRead"
  val RowGroupsPruned: String = "icekeelRowGroupsPruned"
  val RowsSkipped: String = "icekeelRowsSkipped"
  val RowsScanned: String = "icekeelRowsScanned"
  val RowsLeftToSpark: String = "icekeelRowsLeftToSpark"
  val TasksPastCap: String = "icekeelTasksPastCap"
  val SplitsPastCap: String = "icekeelSplitsPastCap"
  val SplitsUnreadable: String = "icekeelSplitsUnreadable"
  val SufficientOverhead: String = "icekeelReadSufficientOverhead"
  val PagesSkipped: String = "icekeelPagesSkipped"
  val StorageMillis: String = "icekeelReadStorageMillis"
  val DecodingMillis: String = "icekeelDecodingMillis"
  val PeakMemory: String = "icekeelReadPeakMemory"
  val RowsVerified: String = "icekeelRowsVerified"

  def declared: Array[CustomMetric] =
    Array(
      new BytesReadDirectMetric,
      new BytesReadBridgedMetric,
      new RowGroupsReadMetric,
      new RowGroupsPrunedMetric,
      new RowsSkippedMetric,
      new RowsScannedMetric,
      new RowsLeftToSparkMetric,
      new TasksPastCapMetric,
      new SplitsPastCapMetric,
      new SplitsUnreadableMetric,
      new ReadSufficientOverheadMetric,
      new PagesSkippedMetric,
      new ReadStorageTimeMetric,
      new DecodingTimeMetric,
      new ReadPeakMemoryMetric,
      new RowsVerifiedMetric
    )
}

final class BytesReadDirectMetric
    extends BytesMetric(ScanMetrics.BytesDirect, "bytes read by the direct route")

final class BytesReadBridgedMetric extends BytesMetric(ScanMetrics.BytesBridged, "bytes read by the bridge")

final class RowGroupsReadMetric extends SumMetric(ScanMetrics.RowGroupsRead, "row groups read natively")

final class RowGroupsPrunedMetric
    extends SumMetric(ScanMetrics.RowGroupsPruned, "row groups skipped natively")

final class RowsSkippedMetric extends SumMetric(ScanMetrics.RowsSkipped, "rows skipped within row groups")

final class RowsScannedMetric extends SumMetric(ScanMetrics.RowsScanned, "rows decoded natively")

final class RowsLeftToSparkMetric
    extends SumMetric(ScanMetrics.RowsLeftToSpark, "rows left to Spark's expressions")

final class TasksPastCapMetric
    extends SumMetric(ScanMetrics.TasksPastCap, "tasks left to Java at the memory cap")

final class SplitsPastCapMetric
    extends SumMetric(ScanMetrics.SplitsPastCap, "splits left to Java at the memory cap")

final class SplitsUnreadableMetric
    extends SumMetric(ScanMetrics.SplitsUnreadable, "splits left to Java as unreadable")

final class ReadSufficientOverheadMetric
    extends PeakMemoryMetric(ScanMetrics.SufficientOverhead, "memory overhead to keep reading natively")

final class PagesSkippedMetric extends SumMetric(ScanMetrics.PagesSkipped, "pages skipped natively")

final class ReadStorageTimeMetric extends MillisMetric(ScanMetrics.StorageMillis, "time waiting for reads")

final class DecodingTimeMetric extends MillisMetric(ScanMetrics.DecodingMillis, "time decoding natively")

final class ReadPeakMemoryMetric
    extends PeakMemoryMetric(ScanMetrics.PeakMemory, "peak native memory while reading")

final class RowsVerifiedMetric extends SumMetric(ScanMetrics.RowsVerified, "rows verified against Java")
