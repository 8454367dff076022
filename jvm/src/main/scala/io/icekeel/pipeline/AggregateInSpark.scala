package io.icekeel.pipeline

import java.util.LinkedHashMap

import scala.jdk.CollectionConverters._

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.vectorized.ColumnarBatch

/** Groups each batch's rows on the heap. It serves where Spark would have generated no code. */
private final class AggregateInSpark(stage: AggregateStage) extends StageInSpark {
  private lazy val buffers: SparkBuffers =
    new SparkBuffers(stage.functions, stage.functions.flatMap(_.updateExpressions), stage.input)
  private lazy val rowsOf: BatchRows = new BatchRows(RunningPipeline.schemaOf(stage.input))
  private lazy val keyOf: UnsafeProjection = UnsafeProjection.create(stage.keys, stage.input)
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
        case null => groups.computeIfAbsent(key(row).copy(), _ => buffers.empty())
        case known => known
      }
      buffers.add(buffer, row)
    }
    groups.entrySet.iterator.asScala.map(group => toOutput(joined(group.getKey, group.getValue)))
  }
}
