package io.icekeel.pipeline

import java.util.LinkedHashMap

import scala.jdk.CollectionConverters._

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.vectorized.ColumnarBatch

/** Groups each batch's rows on the heap. It serves where Spark would have generated no code. */
private final class AggregateInSpark(stage: AggregateStage) extends StageInSpark {
  private lazy val buffers: Seq[Attribute] = stage.functions.flatMap(_.aggBufferAttributes)
  private lazy val rowsOf: BatchRows = new BatchRows(RunningPipeline.schemaOf(stage.input))
  private lazy val keyOf: UnsafeProjection = UnsafeProjection.create(stage.keys, stage.input)
  private lazy val start: MutableProjection =
    MutableProjection.create(stage.functions.flatMap(_.initialValues))
  private lazy val update: MutableProjection =
    MutableProjection.create(stage.functions.flatMap(_.updateExpressions), buffers ++ stage.input)
  private lazy val pack: UnsafeProjection =
    UnsafeCopies.of(buffers.map(_.dataType))
  private lazy val toOutput: UnsafeProjection =
    UnsafeCopies.of(stage.output.map(_.dataType))

  override def apply(batches: Iterator[ColumnarBatch]): Iterator[ColumnarBatch] =
    RowBatch.grouped(batches.flatMap(groupsOf), RunningPipeline.schemaOf(stage.output))

  private def groupsOf(batch: ColumnarBatch): Iterator[UnsafeRow] = {
    val (groups, joined, rowAt) =
      (new LinkedHashMap[UnsafeRow, InternalRow], new JoinedRow, rowsOf.forExpressions(batch))
    for (index <- 0 until batch.numRows) {
      val (row, key) = (rowAt(index), keyOf)
      val buffer = groups.get(key(row)) match {
        case null => groups.computeIfAbsent(key(row).copy(), _ => newBuffer())
        case known => known
      }
      update.target(buffer)(joined(buffer, row))
    }
    groups.entrySet.iterator.asScala.map(group => toOutput(joined(group.getKey, group.getValue)))
  }

  /**
   * Of the kind that Spark takes, on which it depends whether a sum of decimals recovers from an overflow.
   */
  private def newBuffer(): InternalRow = {
    val buffer = start.target(new SpecificInternalRow(buffers.map(_.dataType)))(InternalRow.empty)
    if (buffers.forall(column => UnsafeRow.isMutable(column.dataType))) pack(buffer).copy() else buffer
  }
}
