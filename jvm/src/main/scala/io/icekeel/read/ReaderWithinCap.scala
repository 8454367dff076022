package io.icekeel.read

import io.icekeel.{Counter, IcekeelException}
import org.apache.spark.sql.connector.metric.CustomTaskMetric
import org.apache.spark.sql.connector.read.PartitionReader
import org.apache.spark.sql.vectorized.ColumnarBatch
import org.slf4j.LoggerFactory

/**
 * Leaves a task to Java's reader, on the heap, if its first batch does not fit under the native memory cap.
 */
private final class ReaderWithinCap(
    native: PartitionReader[ColumnarBatch],
    openJava: () => PartitionReader[ColumnarBatch])
    extends PartitionReader[ColumnarBatch] {
  private var reader: PartitionReader[ColumnarBatch] = native
  private var hasStarted: Boolean = false

  override def next(): Boolean =
    try reader.next()
    catch {
      case error: IcekeelException if !hasStarted && error.kind == IcekeelException.Kind.Memory =>
        LoggerFactory
          .getLogger(getClass)
          .warn("Icekeel leaves a task to iceberg-java: {}", error.getMessage: Any)
        native.close()
        reader = openJava()
        reader.next()
    } finally hasStarted = true

  override def get(): ColumnarBatch = reader.get()

  override def currentMetricsValues(): Array[CustomTaskMetric] =
    reader.currentMetricsValues() :+ Counter(ScanMetrics.TasksPastCap, if (reader eq native) 0 else 1)

  override def close(): Unit = reader.close()
}
