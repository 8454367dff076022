package io.icekeel.spark

import org.apache.spark.sql.catalyst.expressions.EvalMode
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum
import org.apache.spark.sql.connector.write.BatchWrite

trait MinorShims {
  val Name: String = "4.0"

  def evalMode(sum: Sum): EvalMode.Value = sum.evalMode

  def bytesOf(value: Any): Array[Byte] = value.asInstanceOf[Array[Byte]]
}

trait LineBatchWrite extends BatchWrite {
  protected def committing(): BatchWrite
}
