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

sealed abstract class AcceptedWrite(iceberg: Write, job: WriteJob) extends WrappedWrite(iceberg) {
  override def description(): String = job.describe(iceberg)

  override def supportedCustomMetrics(): Array[CustomMetric] =
    iceberg.supportedCustomMetrics() ++ WriteMetrics.own
}

final class IcekeelWrite(iceberg: Write, val job: WriteJob) extends AcceptedWrite(iceberg, job) {
  override def toBatch: BatchWrite = {
    val batch = iceberg.toBatch
    new WrappedBatchWrite(iceberg, batch, description()) {
      override def createBatchWriterFactory(info: PhysicalWriteInfo): DataWriterFactory =
        new TaskWriterFactory(job, batch.createBatchWriterFactory(info))
    }
  }
}

final class IcekeelDeltaWrite(iceberg: DeltaWrite, job: WriteJob)
    extends AcceptedWrite(iceberg, job)
    with DeltaWrite {
  override def toBatch: DeltaBatchWrite = {
    val batch = iceberg.toBatch
    new WrappedBatchWrite(iceberg, batch, description()) with DeltaBatchWrite {
      override def createBatchWriterFactory(info: PhysicalWriteInfo): DeltaWriterFactory =
        new DeltaTaskWriterFactory(job, batch.createBatchWriterFactory(info))
    }
  }
}

/** Iceberg commits. */
private abstract class WrappedBatchWrite(write: Write, iceberg: BatchWrite, text: String)
    extends CommitWithSummary {
  @volatile private var commitStarted: Boolean = false

  override protected def committing(): BatchWrite = {
    commitStarted = true
    iceberg
  }

  override def useCommitCoordinator(): Boolean = iceberg.useCommitCoordinator()

  override def onDataWriterCommit(message: WriterCommitMessage): Unit = iceberg.onDataWriterCommit(message)

  override def commit(messages: Array[WriterCommitMessage]): Unit = committing().commit(messages)

  /** Iceberg keeps the files unless a commit failed cleanly. Before any commit, no snapshot can hold them. */
  override def abort(messages: Array[WriterCommitMessage]): Unit = {
    if (!commitStarted) Iceberg.of(write).deleteUncommitted(write, messages.toSeq.filter(_ != null))
    iceberg.abort(messages)
  }

  override def toString: String = text
}
