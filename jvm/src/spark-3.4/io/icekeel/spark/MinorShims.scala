package io.icekeel.spark

import org.apache.spark.sql.catalyst.expressions.EvalMode
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum
import org.apache.spark.sql.connector.write.{BatchWrite, WriterCommitMessage}

trait MinorShims {
  val Name: String = "3.4"

  def evalMode(sum: Sum): EvalMode.Value = sum.evalMode

  def bytesOf(value: Any): Array[Byte] = value.asInstanceOf[Array[Byte]]
}

trait LineBatchWrite extends BatchWrite {
  protected def inner: BatchWrite

  protected def committing(messages: Array[WriterCommitMessage]): Array[WriterCommitMessage]
}
