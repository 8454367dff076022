package io.icekeel.pipeline

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.DeclarativeAggregate

/** The buffers of some aggregates, which `steps` change for each row of `input`. */
final class SparkBuffers(
    functions: Seq[DeclarativeAggregate],
    steps: Seq[Expression],
    input: Seq[Attribute]) {
  private val columns: Seq[Attribute] = functions.flatMap(_.aggBufferAttributes)
  private val start: MutableProjection = MutableProjection.create(functions.flatMap(_.initialValues))
  private val step: MutableProjection = MutableProjection.create(steps, columns ++ input)
  private val pack: UnsafeProjection = UnsafeCopies.of(columns.map(_.dataType))
  private val joined: JoinedRow = new JoinedRow

  /**
   * Of the kind that Spark takes, on which it depends whether a sum of decimals recovers from an overflow.
   */
  def empty(): InternalRow = {
    val buffer = start.target(new SpecificInternalRow(columns.map(_.dataType)))(InternalRow.empty)
    if (columns.forall(column => UnsafeRow.isMutable(column.dataType))) pack(buffer).copy() else buffer
  }

  def add(buffer: InternalRow, row: InternalRow): Unit = step.target(buffer)(joined(buffer, row))
}
