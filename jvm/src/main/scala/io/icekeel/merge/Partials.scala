package io.icekeel.merge

import io.icekeel.pipeline.SparkBuffers
import org.apache.spark.sql.catalyst.expressions.{Attribute, UnsafeProjection}
import org.apache.spark.sql.catalyst.expressions.aggregate.DeclarativeAggregate

/** Rows of some keys and then the buffers of some functions, and Spark's own means to merge them. */
final class Partials(val keys: Seq[Attribute], val functions: Seq[DeclarativeAggregate])
    extends Serializable {
  val columns: Seq[Attribute] = keys ++ functions.flatMap(_.inputAggBufferAttributes)

  def keyProjection(): UnsafeProjection = UnsafeProjection.create(keys, columns)

  def buffers(): SparkBuffers = new SparkBuffers(functions, functions.flatMap(_.mergeExpressions), columns)
}
