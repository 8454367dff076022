package io.icekeel.read

import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression, SortOrder}
import org.apache.spark.sql.connector.read.{InputPartition, PartitionReaderFactory, Scan}
import org.apache.spark.sql.connector.read.streaming.{MicroBatchStream, Offset}
import org.apache.spark.sql.execution.datasources.v2.MicroBatchScanExec

/**
 * Reads one micro-batch with our readers. Spark's own exec takes its readers from the stream. It can be
 * neither replaced nor given a wrapped stream, because Spark finds a source's progress figures by the exec's
 * class and the stream's identity. Spark copies an exec by its constructor, so this has the same arguments
 * and one more.
 */
final class StreamScanExec(
    columns: Seq[Attribute],
    wrapped: Scan,
    source: MicroBatchStream,
    from: Offset,
    to: Offset,
    keys: Option[Seq[Expression]],
    order: Option[Seq[SortOrder]],
    @transient private val planned: MicroBatchScanExec)
    extends MicroBatchScanExec(columns, wrapped, source, from, to, keys, order) {

  override def nodeName: String = "MicroBatchScan"

  override protected def otherCopyArgs: Seq[AnyRef] = Seq(planned)

  @transient override lazy val inputPartitions: Seq[InputPartition] = planned.inputPartitions

  override lazy val readerFactory: PartitionReaderFactory = scan match {
    case native: IcekeelScan =>
      new CountedReaders(native.readers(planned.readerFactory), longMetric("numOutputRows"))
    case declined => declined.asInstanceOf[WrappedScan].readers(planned.readerFactory)
  }

  private def work: Option[Product] = Some(scan).collect { case native: IcekeelScan => native.work.identity }

  /** Spark's exec compares only streams, and would reuse an exchange of other rows. */
  override def equals(other: Any): Boolean = other match {
    case other: StreamScanExec => super.equals(other) && work == other.work
    case _ => false
  }

  override def hashCode(): Int = super.hashCode()
}

object StreamScanExec {
  def apply(exec: MicroBatchScanExec, output: Seq[Attribute], scan: WrappedScan): StreamScanExec =
    new StreamScanExec(
      output,
      scan,
      exec.stream,
      exec.start,
      exec.end,
      exec.keyGroupedPartitioning,
      exec.ordering,
      exec)
}
