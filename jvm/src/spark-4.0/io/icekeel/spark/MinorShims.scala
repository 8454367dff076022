package io.icekeel.spark

import org.apache.spark.sql.catalyst.expressions.{EvalMode, Expression}
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum
import org.apache.spark.sql.catalyst.plans.logical.MergeRows
import org.apache.spark.sql.connector.write.{BatchWrite, WriterCommitMessage}

trait MinorShims {
  val Name: String = "4.0"

  def evalMode(sum: Sum): EvalMode.Value = sum.evalMode

  def bytesOf(value: Any): Array[Byte] = value.asInstanceOf[Array[Byte]]
}

trait LineBatchWrite extends BatchWrite {
  protected def inner: BatchWrite

  protected def committing(messages: Array[WriterCommitMessage]): Array[WriterCommitMessage]
}

/** Apart from [[SparkLine]], which must link on every line. */
object MergeShims {
  def deleting(condition: Expression, output: Seq[Expression]): MergeRows.Instruction =
    MergeRows.Keep(condition, output)
}
