package io.icekeel.write

import io.icekeel.iceberg.Iceberg
import io.icekeel.report.Outcome
import io.icekeel.spark.LineStreamingWrite
import org.apache.spark.sql.connector.write.{PhysicalWriteInfo, WriterCommitMessage}
import org.apache.spark.sql.connector.write.streaming.{StreamingDataWriterFactory, StreamingWrite}

/** Iceberg commits each epoch, and skips one that it has committed before. */
sealed abstract class WrappedStreamingWrite(iceberg: StreamingWrite, outcome: Outcome)
    extends LineStreamingWrite(iceberg) {

  override def createStreamingWriterFactory(info: PhysicalWriteInfo): StreamingDataWriterFactory = {
    outcome.noteRun()
    iceberg.createStreamingWriterFactory(info)
  }

  override def commit(epoch: Long, messages: Array[WriterCommitMessage]): Unit =
    iceberg.commit(epoch, messages)

  override def abort(epoch: Long, messages: Array[WriterCommitMessage]): Unit = iceberg.abort(epoch, messages)

  override def toString: String = (s"$outcome $iceberg" +: outcome.keptText.toSeq).mkString(" ")
}

/** As a [[DeclinedWrite]]. */
final class DeclinedStreamingWrite(
    iceberg: StreamingWrite,
    outcome: Outcome,
    val withheld: Option[StreamingWrite])
    extends WrappedStreamingWrite(iceberg, outcome) {
  override def createStreamingWriterFactory(info: PhysicalWriteInfo): StreamingDataWriterFactory =
    outcome.javaMeter.foldLeft(super.createStreamingWriterFactory(info))(new MeteredWriters.Streaming(_, _))
}

final class IcekeelStreamingWrite(iceberg: StreamingWrite, val outcome: Outcome, val job: WriteJob)
    extends WrappedStreamingWrite(iceberg, outcome) {
  @volatile private var lastCommitStarted: Long = -1

  override def commit(epoch: Long, messages: Array[WriterCommitMessage]): Unit = {
    lastCommitStarted = epoch
    super.commit(epoch, messages)
  }

  override def createStreamingWriterFactory(info: PhysicalWriteInfo): StreamingDataWriterFactory =
    new StreamingWriterFactory(job, super.createStreamingWriterFactory(info))

  /** An executor without the library gives Iceberg's own names, which an earlier run may have committed. */
  override def abort(epoch: Long, messages: Array[WriterCommitMessage]): Unit = {
    if (epoch > lastCommitStarted)
      Iceberg.of(iceberg).deleteUncommitted(iceberg, messages.toSeq.filter(_ != null), job.named)
    super.abort(epoch, messages)
  }
}
