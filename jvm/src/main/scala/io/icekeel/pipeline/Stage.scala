package io.icekeel.pipeline

import io.icekeel.proto
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, UnsafeRow}
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.vectorized.ColumnarBatch

/** One step between a pipeline's source and its sink. */
trait NativeStage {
  def input: Seq[Attribute]

  def output: Seq[Attribute]

  /** It names columns by their place, so equal work has equal operators. Its own input is not set. */
  def operator: proto.Operator

  /** The columns that it shows of a row that it doubts. */
  def asked: Seq[Attribute] = input

  /**
   * Works out, with Spark's expressions, the values that the native stage needs of a row that it doubts. So
   * every error is Spark's. Each answer is valid until the next.
   */
  def answerer(): InternalRow => UnsafeRow
}

/** A stage of a scan, as the driver planned it. */
trait Stage extends NativeStage with Serializable {

  /** For the plan's text. */
  def describe: String

  /** Equal for equal work, whatever ids Spark has given the columns. */
  def identity: Any = operator

  def inSpark: StageInSpark

  /** Spark's own operators for the same work. */
  def asSparkPlan(child: SparkPlan): SparkPlan
}

/** A whole stage on Spark's expressions, for the batches of Java's reader. */
trait StageInSpark {

  /** It is lazy, since a limit may stop it early. Each batch is valid until the next is asked for. */
  def apply(batches: Iterator[ColumnarBatch]): Iterator[ColumnarBatch]
}
