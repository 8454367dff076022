package io.icekeel.verify

import org.apache.spark.sql.catalyst.expressions.{Attribute, UnsafeRow}
import org.apache.spark.sql.catalyst.expressions.aggregate.{AggregateFunction, Average, CentralMomentAgg, Sum}
import org.apache.spark.sql.types.{DecimalType, DoubleType, StructField, StructType}

/** Compares one group's buffers of some functions with Spark's. */
private final class BufferComparison(functions: Seq[AggregateFunction]) {
  private val columns: Seq[(AggregateFunction, Attribute)] =
    functions.flatMap(function => function.aggBufferAttributes.map((function, _)))
  private val schema: StructType =
    StructType(columns.map { case (function, buffer) => StructField(function.toString, buffer.dataType) })

  /**
   * The first function that differs. It changes both rows: a sum's last digits, and whether it overflows on
   * the way, depend on the parts that it was added up in.
   */
  def difference(ours: UnsafeRow, spark: UnsafeRow, isInParts: Boolean): Option[String] = {
    for (((_: Sum | _: Average | _: CentralMomentAgg, buffer), at) <- columns.zipWithIndex) {
      val ty = buffer.dataType
      if (ty == DoubleType && isInParts || ty.isInstanceOf[DecimalType] && spark.isNullAt(at))
        Seq(ours, spark).foreach(_.setNullAt(at))
    }
    Difference.between(ours, spark, schema)
  }
}

private object BufferComparison {

  /** Groups past this much of the heap are not compared. */
  val MaxBytes: Long = 16L << 20
  val EntryBytes: Long = 256
}
