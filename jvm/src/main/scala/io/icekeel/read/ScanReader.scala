package io.icekeel.read

import java.util.concurrent.TimeUnit.NANOSECONDS

import scala.annotation.tailrec
import scala.util.Using

import io.icekeel.Counter
import io.icekeel.jni.Native
import io.icekeel.net.ScanNet
import io.icekeel.pipeline.RunningPipeline
import io.icekeel.proto.{Leftover, ScanPlan}
import io.icekeel.report.TaskUsage
import io.icekeel.spark.{InputFile, SparkInternals}
import org.apache.hadoop.fs.FileSystem
import org.apache.spark.sql.connector.metric.CustomTaskMetric
import org.apache.spark.sql.connector.read.PartitionReader
import org.apache.spark.sql.vectorized.ColumnarBatch

/**
 * Gives Spark a pipeline's batches, and iceberg-java's for the rows that the pipeline leaves. It keeps the
 * task's figures and its current file in step. `places` are those of the plan's splits among Iceberg's.
 */
private final class ScanReader(
    plan: ScanPlan,
    places: Seq[Int],
    pipeline: RunningPipeline,
    net: ScanNet,
    stages: StagesInSpark,
    usage: TaskUsage,
    isStream: Boolean)
    extends PartitionReader[ColumnarBatch] {
  import pipeline.metric

  private val inputStatistics: FileSystem.Statistics = SparkInternals.inputStatistics()
  private var batch: ColumnarBatch = _
  private var fromJava: Iterator[ColumnarBatch] = Iterator.empty

  /** Whether the pipeline has made a step that is yet to be dealt with. */
  private var isAhead: Boolean = false
  private var currentSplit: Int = -1
  private var pipelineNanos: Long = 0
  private var peakMemory: Long = 0

  /** iceberg-java skips no rows of a stream. */
  private def rowsRead: Long = metric(if (isStream) "rows_passed" else "rows_scanned")

  @tailrec
  override def next(): Boolean =
    if (fromJava.hasNext) {
      batch = fromJava.next()
      true
    } else {
      if (!isAhead) advance()
      isAhead = false
      pipeline.leftover match {
        case None => pipeline.batch.exists(giveNative)
        case Some(first) =>
          currentSplit = -1
          fromJava = stages(runFrom(first).flatMap(left =>
            net.batches(left.toBuilder.setSplit(places(left.getSplit)).build, locationOf(left.getSplit))))
          next()
      }
    }

  /** The splits that are left one after another go through one aggregate, as they would without Icekeel. */
  private def runFrom(first: Leftover): Iterator[Leftover] =
    if (first.getIsWholeTask) Iterator.range(0, plan.getSplitsCount).map(first.toBuilder.setSplit(_).build)
    else
      Iterator.single(first) ++ Iterator
        .continually {
          advance()
          isAhead = pipeline.leftover.isEmpty
          pipeline.leftover
        }
        .takeWhile(_.nonEmpty)
        .map(_.get)

  private def advance(): Unit = {
    val (rowsBefore, start) = (rowsRead, System.nanoTime)
    val (directBefore, bridgedBefore) = (metric("bytes_direct"), metric("bytes_bridged"))
    pipeline.advance()
    pipelineNanos += System.nanoTime - start
    peakMemory = peakMemory.max(Native.bytesInUse())
    SparkInternals.addInputRecords(rowsRead - rowsBefore - pipeline.batch.fold(0)(_.numRows))
    val (direct, bridged) = (metric("bytes_direct") - directBefore, metric("bytes_bridged") - bridgedBefore)
    inputStatistics.incrementBytesRead(direct + bridged)
    usage.read(direct, bridged)
  }

  private def giveNative(native: ColumnarBatch): Boolean = {
    batch = native
    for (index <- pipeline.split if index != currentSplit) {
      currentSplit = index
      new InputFile(locationOf(index), plan.getSplits(index).getStart, plan.getSplits(index).getLength)
        .makeCurrent()
    }
    true
  }

  private def locationOf(split: Int): String = plan.getSplits(split).getFile.getLocation.getUri

  override def get(): ColumnarBatch = batch

  /** The first two are Iceberg's own metrics. */
  override def currentMetricsValues(): Array[CustomTaskMetric] = Array[CustomTaskMetric](
    Counter("numSplits", plan.getSplitsCount.toLong),
    Counter("numDeletes", metric("rows_deleted") + net.rowsDeleted),
    Counter(ScanMetrics.BytesDirect, metric("bytes_direct")),
    Counter(ScanMetrics.BytesBridged, metric("bytes_bridged")),
    Counter(ScanMetrics.RowGroupsRead, metric("row_groups_read")),
    Counter(ScanMetrics.RowGroupsPruned, metric("row_groups_pruned")),
    Counter(ScanMetrics.RowsSkipped, metric("rows_skipped")),
    Counter(ScanMetrics.PagesSkipped, metric("pages_skipped")),
    Counter(ScanMetrics.StorageMillis, NANOSECONDS.toMillis(metric("storage_nanos"))),
    Counter(ScanMetrics.DecodingMillis, NANOSECONDS.toMillis(pipelineNanos - metric("storage_nanos"))),
    Counter(ScanMetrics.PeakMemory, peakMemory),
    Counter(ScanMetrics.RowsScanned, metric("rows_scanned")),
    Counter(ScanMetrics.RowsLeftToSpark, metric("rows_left_to_spark"))
  ) ++ net.metrics

  override def close(): Unit = Using.resources(pipeline, net)((_, _) => InputFile.NONE.makeCurrent())
}
