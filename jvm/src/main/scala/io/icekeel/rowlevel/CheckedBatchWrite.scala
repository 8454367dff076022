package io.icekeel.rowlevel

import io.icekeel.IcekeelException
import io.icekeel.iceberg.Iceberg
import io.icekeel.spark.{LineDataWriter, SparkLine}
import io.icekeel.write.{ForwardingBatchWrite, PatchWriter}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.connector.metric.CustomTaskMetric
import org.apache.spark.sql.connector.write._

private final case class ReceiptMessage(iceberg: WriterCommitMessage, receipt: Receipt)
    extends WriterCommitMessage

/** Has each task send its receipt with its files, and commits only if they add up. */
private final class CheckedBatchWrite(write: BatchWrite, run: => RewriteRun)
    extends ForwardingBatchWrite(write) {
  override def createBatchWriterFactory(info: PhysicalWriteInfo): DataWriterFactory =
    new ReceiptWriters(write.createBatchWriterFactory(info))

  override def onDataWriterCommit(message: WriterCommitMessage): Unit = {
    run.countKept(opened(message).receipt.kept)
    write.onDataWriterCommit(opened(message).iceberg)
  }

  override protected def committing(messages: Array[WriterCommitMessage]): Array[WriterCommitMessage] = {
    val tasks = messages.toSeq.map(opened)
    for (fault <- run.fault(
        tasks.map(task => (task.receipt, Iceberg.of(task.iceberg).rowsWritten(task.iceberg)))))
      throw new IcekeelException(
        IcekeelException.Kind.Difference,
        s"IcekeelRewrite has committed nothing, because $fault")
    run.postKept()
    tasks.map(_.iceberg).toArray
  }

  override def abort(messages: Array[WriterCommitMessage]): Unit =
    write.abort(messages.map(Option(_).map(opened(_).iceberg).orNull))

  private def opened(message: WriterCommitMessage): ReceiptMessage = message.asInstanceOf[ReceiptMessage]
}

private final class ReceiptWriters(writers: DataWriterFactory) extends DataWriterFactory {
  override def createWriter(partitionId: Int, taskId: Long): DataWriter[InternalRow] = new LineDataWriter {
    private val writer: DataWriter[InternalRow] = writers.createWriter(partitionId, taskId)
    Desk.ofThisTask.writer = Some(writer).collect { case native: PatchWriter => native }

    override def write(row: InternalRow): Unit = writer.write(row)

    override def write(metadata: InternalRow, row: InternalRow): Unit = SparkLine.write(writer, metadata, row)

    override def currentMetricsValues(): Array[CustomTaskMetric] = writer.currentMetricsValues()

    override def commit(): WriterCommitMessage = ReceiptMessage(writer.commit(), Desk.ofThisTask.receipt)

    override def abort(): Unit = writer.abort()

    override def close(): Unit = writer.close()
  }
}
