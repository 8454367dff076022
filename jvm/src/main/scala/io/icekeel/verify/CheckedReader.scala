package io.icekeel.verify

import scala.util.Using

import org.apache.spark.sql.connector.metric.CustomTaskMetric
import org.apache.spark.sql.connector.read.PartitionReader
import org.apache.spark.sql.vectorized.ColumnarBatch

/** Throws when a scan's batches are not what iceberg-java would give. */
trait ScanCheck extends AutoCloseable {
  def verify(batch: ColumnarBatch): Unit

  /** After the last batch. */
  def finish(): Unit
}

object ScanCheck {

  /** For rows that have been compared already. */
  val Done: ScanCheck = new ScanCheck {
    override def verify(batch: ColumnarBatch): Unit = ()

    override def finish(): Unit = ()

    override def close(): Unit = ()
  }
}

/** Shows `check` each batch before Spark sees it. */
final class CheckedReader(
    native: PartitionReader[ColumnarBatch],
    check: ScanCheck,
    metric: () => CustomTaskMetric)
    extends PartitionReader[ColumnarBatch] {
  private var hasEnded: Boolean = false

  override def next(): Boolean = !hasEnded && {
    hasEnded = !native.next()
    if (hasEnded) check.finish() else check.verify(native.get())
    !hasEnded
  }

  override def get(): ColumnarBatch = native.get()

  override def currentMetricsValues(): Array[CustomTaskMetric] = native.currentMetricsValues() :+ metric()

  override def close(): Unit = Using.resources(native, check)((_, _) => ())
}
