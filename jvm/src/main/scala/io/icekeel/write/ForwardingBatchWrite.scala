package io.icekeel.write

import io.icekeel.spark.LineBatchWrite
import org.apache.spark.sql.connector.write.{BatchWrite, WriterCommitMessage}

/** Leaves all but its tasks' writers to `inner`. */
abstract class ForwardingBatchWrite(override protected val inner: BatchWrite) extends LineBatchWrite {

  /** It runs once, before the commit, and gives the messages for `inner`. */
  override protected def committing(messages: Array[WriterCommitMessage]): Array[WriterCommitMessage] =
    messages

  override def useCommitCoordinator(): Boolean = inner.useCommitCoordinator()

  override def onDataWriterCommit(message: WriterCommitMessage): Unit = inner.onDataWriterCommit(message)

  override def commit(messages: Array[WriterCommitMessage]): Unit = inner.commit(committing(messages))

  override def abort(messages: Array[WriterCommitMessage]): Unit = inner.abort(messages)

  override def toString: String = inner.toString
}
