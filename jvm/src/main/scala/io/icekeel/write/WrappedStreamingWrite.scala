package io.icekeel.write

import io.icekeel.gate.Fallback
import io.icekeel.iceberg.Iceberg
import org.apache.spark.sql.connector.write.{PhysicalWriteInfo, WriterCommitMessage}
import org.apache.spark.sql.connector.write.streaming.{StreamingDataWriterFactory, StreamingWrite}

/** Iceberg commits each epoch, and skips one that it has committed before. */
sealed abstract class WrappedStreamingWrite(iceberg: StreamingWrite) extends StreamingWrite {

  override def createStreamingWriterFactory(info: PhysicalWriteInfo): StreamingDataWriterFactory =
    iceberg.createStreamingWriterFactory(info)

  override def useCommitCoordinator(): Boolean = iceberg.useCommitCoordinator()

  override def commit(epoch: Long, messages: Array[WriterCommitMessage]): Unit =
    iceberg.commit(epoch, messages)

  override def abort(epoch: Long, messages: Array[WriterCommitMessage]): Unit = iceberg.abort(epoch, messages)
}

/** Changes nothing but the text. */
final class DeclinedStreamingWrite(iceberg: StreamingWrite, fallback: Fallback)
    extends WrappedStreamingWrite(iceberg) {
  override def toString: String = s"$fallback $iceberg"
}

final class IcekeelStreamingWrite(iceberg: StreamingWrite, job: WriteJob)
    extends WrappedStreamingWrite(iceberg) {
  @volatile private var lastCommitStarted: Long = -1

  override def commit(epoch: Long, messages: Array[WriterCommitMessage]): Unit = {
    lastCommitStarted = epoch
    super.commit(epoch, messages)
  }

  override def createStreamingWriterFactory(info: PhysicalWriteInfo): StreamingDataWriterFactory =
    new StreamingWriterFactory(job, super.createStreamingWriterFactory(info))

  override def abort(epoch: Long, messages: Array[WriterCommitMessage]): Unit = {
    if (epoch > lastCommitStarted)
      Iceberg.of(iceberg).deleteUncommitted(iceberg, messages.toSeq.filter(_ != null))
    super.abort(epoch, messages)
  }

  override def toString: String = job.describe(iceberg)
}
