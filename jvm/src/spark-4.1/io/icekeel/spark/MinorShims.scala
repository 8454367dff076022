package io.icekeel.spark

import org.apache.spark.sql.catalyst.expressions.{EvalMode, Expression}
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum
import org.apache.spark.sql.catalyst.plans.logical.MergeRows
import org.apache.spark.sql.connector.write.{BatchWrite, WriterCommitMessage, WriteSummary}
import org.apache.spark.unsafe.types.{GeographyVal, GeometryVal}

trait MinorShims {
  val Name: String = "4.1"

  def evalMode(sum: Sum): EvalMode.Value = sum.evalContext.evalMode

  /** What a column vector's `getBinary` returns for a value of a type that Spark stores as bytes. */
  def bytesOf(value: Any): Array[Byte] = value match {
    case geometry: GeometryVal => geometry.getBytes
    case geography: GeographyVal => geography.getBytes
    case bytes => bytes.asInstanceOf[Array[Byte]]
  }
}

/** Forwards the commit calls that only some Spark lines have. */
trait LineBatchWrite extends BatchWrite {
  protected def inner: BatchWrite

  protected def committing(messages: Array[WriterCommitMessage]): Array[WriterCommitMessage]

  override def commit(messages: Array[WriterCommitMessage], summary: WriteSummary): Unit =
    inner.commit(committing(messages), summary)
}

/** Apart from [[SparkLine]], which must link on every line. */
object MergeShims {

  /** An instruction that gives a row, and that the metrics of a MERGE count as a delete. */
  def deleting(condition: Expression, output: Seq[Expression]): MergeRows.Instruction =
    MergeRows.Keep(MergeRows.Delete, condition, output)
}
