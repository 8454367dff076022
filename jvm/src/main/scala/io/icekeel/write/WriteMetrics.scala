package io.icekeel.write

import java.util.concurrent.TimeUnit.NANOSECONDS

import io.icekeel.{BytesMetric, MillisMetric, PeakMemoryMetric, SumMetric}
import io.icekeel.jni.Native
import io.icekeel.net.JavaNet
import io.icekeel.proto.Leftover
import io.icekeel.spark.SparkInternals
import org.apache.spark.sql.connector.metric.CustomMetric

/** One task's figures. */
final class WriteMetrics {
  var bytesDirect: Long = 0
  var bytesBridged: Long = 0
  var filesResent: Long = 0
  var filesVerified: Long = 0

  /** Why the task went on with iceberg-java, if it did. */
  var leftover: Option[Leftover] = None
  private var storageNanos: Long = 0
  private var encodingNanos: Long = 0
  private var peakMemory: Long = 0

  def inStorage(waiting: => Unit): Unit = storageNanos += timed(waiting)._2

  /** The encoder can wait for storage when it ends a file. */
  def inEncoder[T](encoding: => T): T = {
    val waitedBefore = storageNanos
    val (result, nanos) = timed(encoding)
    encodingNanos += nanos - (storageNanos - waitedBefore)
    result
  }

  private def timed[T](work: => T): (T, Long) = {
    val start = System.nanoTime
    val result = work
    peakMemory = peakMemory.max(Native.bytesInUse())
    (result, System.nanoTime - start)
  }

  def report(): Unit = Seq[(CustomMetric, Long)](
    new BytesWrittenDirectMetric -> bytesDirect,
    new BytesWrittenBridgedMetric -> bytesBridged,
    new FilesResentMetric -> filesResent,
    new FilesVerifiedMetric -> filesVerified,
    new WritersPastCapMetric -> leftover.size.toLong,
    new WriteSufficientOverheadMetric -> leftover.fold(0L)(JavaNet.sufficientOverhead),
    new WriteStorageTimeMetric -> NANOSECONDS.toMillis(storageNanos),
    new EncodingTimeMetric -> NANOSECONDS.toMillis(encodingNanos),
    new WritePeakMemoryMetric -> peakMemory
  ).foreach { case (metric, value) => SparkInternals.setTaskMetric(metric.description, value) }
}

object WriteMetrics {
  def declared: Seq[CustomMetric] = Seq(
    new BytesWrittenDirectMetric,
    new BytesWrittenBridgedMetric,
    new FilesResentMetric,
    new FilesVerifiedMetric,
    new WritersPastCapMetric,
    new WriteSufficientOverheadMetric,
    new WriteStorageTimeMetric,
    new EncodingTimeMetric,
    new WritePeakMemoryMetric
  )
}

final class BytesWrittenDirectMetric
    extends BytesMetric("icekeelBytesWrittenDirect", "bytes written by the direct route")

final class BytesWrittenBridgedMetric
    extends BytesMetric("icekeelBytesWrittenBridge", "bytes written by the bridge")

final class FilesResentMetric extends SumMetric("icekeelFilesResent", "files sent again by the bridge")

final class FilesVerifiedMetric extends SumMetric("icekeelFilesVerified", "files verified against Java")

final class WritersPastCapMetric
    extends SumMetric("icekeelWritersPastCap", "writers left to Java at the memory cap")

final class WriteSufficientOverheadMetric
    extends PeakMemoryMetric("icekeelWriteSufficientOverhead", "memory overhead to keep writing natively")

final class WriteStorageTimeMetric
    extends MillisMetric("icekeelWriteStorageMillis", "time waiting for writes")

final class EncodingTimeMetric extends MillisMetric("icekeelEncodingMillis", "time encoding natively")

final class WritePeakMemoryMetric
    extends PeakMemoryMetric("icekeelWritePeakMemory", "peak native memory while writing")
