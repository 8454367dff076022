package io.icekeel.write

import io.icekeel.gate.Fallback
import io.icekeel.iceberg.Iceberg
import io.icekeel.spark.CommitWithSummary
import org.apache.spark.sql.connector.metric.{CustomMetric, CustomTaskMetric}
import org.apache.spark.sql.connector.write._

/**
 * Stands in for Iceberg's write in the physical plan, whose distribution and ordering are already settled.
 */
sealed abstract class WrappedWrite(iceberg: Write) extends Write {
  override def supportedCustomMetrics(): Array[CustomMetric] = iceberg.supportedCustomMetrics()

  override def reportDriverMetrics(): Array[CustomTaskMetric] = iceberg.reportDriverMetrics()

  override def toString: String = description()
}

/** Changes nothing but the text. */
sealed class DeclinedWrite(iceberg: Write, fallback: Fallback) extends WrappedWrite(iceberg) {
  override def description(): String = s"$fallback $iceberg"

  override def toBatch: BatchWrite = iceberg.toBatch
}

final class DeclinedDeltaWrite(iceberg: DeltaWrite, fallback: Fallback)
    extends DeclinedWrite(iceberg, fallback)
    with DeltaWrite {
  override def toBatch: DeltaBatchWrite = iceberg.toBatch
}

final class IcekeelWrite(iceberg: Write, tableLocation: String, job: WriteJob) extends WrappedWrite(iceberg) {
  override def description(): String = job.route.describe("IcekeelWrite", tableLocation, iceberg.toString)

  override def supportedCustomMetrics(): Array[CustomMetric] =
    iceberg.supportedCustomMetrics() :+ new FilesResentMetric

  override def toBatch: BatchWrite = new WrappedBatchWrite(iceberg.toBatch, description()) {
    override def createBatchWriterFactory(info: PhysicalWriteInfo): DataWriterFactory =
      new TaskWriterFactory(job, super.createBatchWriterFactory(info))

    /**
     * Iceberg keeps the files unless a commit failed cleanly. Before any commit, no snapshot can hold them.
     */
    override def abort(messages: Array[WriterCommitMessage]): Unit = {
      if (!commitStarted) Iceberg.of(iceberg).deleteUncommitted(iceberg, messages.toSeq.filter(_ != null))
      super.abort(messages)
    }
  }
}

/** Iceberg commits. A streamed write's plan shows this, not its `Write`. */
class WrappedBatchWrite(iceberg: BatchWrite, text: String) extends CommitWithSummary {
  @volatile protected var commitStarted: Boolean = false

  override protected def committing(): BatchWrite = {
    commitStarted = true
    iceberg
  }

  override def createBatchWriterFactory(info: PhysicalWriteInfo): DataWriterFactory =
    iceberg.createBatchWriterFactory(info)

  override def useCommitCoordinator(): Boolean = iceberg.useCommitCoordinator()

  override def onDataWriterCommit(message: WriterCommitMessage): Unit = iceberg.onDataWriterCommit(message)

  override def commit(messages: Array[WriterCommitMessage]): Unit = committing().commit(messages)

  override def abort(messages: Array[WriterCommitMessage]): Unit = iceberg.abort(messages)

  override def toString: String = text
}
