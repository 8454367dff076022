package io.icekeel.write

import io.icekeel.iceberg.Iceberg
import io.icekeel.report.Outcome
import io.icekeel.spark.LineWrite
import org.apache.spark.sql.connector.metric.CustomMetric
import org.apache.spark.sql.connector.write._

/**
 * Stands in for Iceberg's write in the physical plan, whose distribution and ordering are already settled.
 */
sealed abstract class WrappedWrite(iceberg: Write, outcome: Outcome) extends LineWrite(iceberg) {
  override def description(): String = (s"$outcome $iceberg" +: outcome.keptText.toSeq).mkString(" ")

  override def supportedCustomMetrics(): Array[CustomMetric] = iceberg.supportedCustomMetrics()

  override def toString: String = description()

  /** An exec asks for the batch once, as it starts to run. */
  protected def start[B <: BatchWrite](batch: B): B = {
    outcome.noteRun()
    batch
  }
}

/**
 * iceberg-java does the work, and is measured. In a dry run, `withheld` is the write that there would have
 * been.
 */
sealed class DeclinedWrite(iceberg: Write, outcome: Outcome, val withheld: Option[Write])
    extends WrappedWrite(iceberg, outcome) {
  override def toBatch: BatchWrite =
    outcome.javaMeter.foldLeft(start(iceberg.toBatch))(MeteredWriters.ofBatch)
}

final class DeclinedDeltaWrite(iceberg: DeltaWrite, outcome: Outcome, native: Option[Write])
    extends DeclinedWrite(iceberg, outcome, native)
    with DeltaWrite {
  override def toBatch: DeltaBatchWrite =
    outcome.javaMeter.foldLeft(start(iceberg.toBatch))(MeteredWriters.ofDelta)
}

sealed abstract class AcceptedWrite(iceberg: Write, val outcome: Outcome)
    extends WrappedWrite(iceberg, outcome) {
  override def supportedCustomMetrics(): Array[CustomMetric] =
    iceberg.supportedCustomMetrics() ++ WriteMetrics.declared
}

/** A rewrite has a `check`, which wraps its batch. */
final class IcekeelWrite(
    iceberg: Write,
    accepted: Outcome,
    val job: WriteJob,
    val check: Option[BatchWrite => BatchWrite] = None)
    extends AcceptedWrite(iceberg, accepted) {
  def checkedBy(wrap: BatchWrite => BatchWrite): IcekeelWrite =
    new IcekeelWrite(iceberg, outcome, job, Some(wrap))

  override def toBatch: BatchWrite = {
    val batch = start(iceberg.toBatch)
    val native = new WrappedBatchWrite(iceberg, batch, description()) {
      override def createBatchWriterFactory(info: PhysicalWriteInfo): DataWriterFactory =
        new TaskWriterFactory(job, batch.createBatchWriterFactory(info))
    }
    check.fold[BatchWrite](native)(_(native))
  }
}

final class IcekeelDeltaWrite(iceberg: DeltaWrite, accepted: Outcome, job: WriteJob)
    extends AcceptedWrite(iceberg, accepted)
    with DeltaWrite {
  override def toBatch: DeltaBatchWrite = {
    val batch = start(iceberg.toBatch)
    new WrappedBatchWrite(iceberg, batch, description()) with DeltaBatchWrite {
      override def createBatchWriterFactory(info: PhysicalWriteInfo): DeltaWriterFactory =
        new DeltaTaskWriterFactory(job, batch.createBatchWriterFactory(info))
    }
  }
}

/** Iceberg commits. */
private abstract class WrappedBatchWrite(write: Write, iceberg: BatchWrite, text: String)
    extends ForwardingBatchWrite(iceberg) {
  @volatile private var commitStarted: Boolean = false

  override protected def committing(messages: Array[WriterCommitMessage]): Array[WriterCommitMessage] = {
    commitStarted = true
    messages
  }

  /**
   * Iceberg keeps the files unless a commit failed cleanly. Before any commit, no snapshot can hold them: a
   * batch has a random query id, so even the files that iceberg-java wrote for it have new names.
   */
  override def abort(messages: Array[WriterCommitMessage]): Unit = {
    if (!commitStarted)
      Iceberg.of(write).deleteUncommitted(write, messages.toSeq.filter(_ != null), _ => true)
    iceberg.abort(messages)
  }

  override def toString: String = text
}
