package io.icekeel.pipeline

import java.util.Arrays

import scala.util.control.NonFatal

import org.apache.spark.sql.vectorized.ColumnarBatch

/** Marks the rows that pass, and copies none. */
private final class FilterInSpark(stage: FilterStage) extends StageInSpark {
  private lazy val passes: RowTest = new RowTest(stage.conjuncts, stage.input)
  private lazy val rowsOf: BatchRows = new BatchRows(RunningPipeline.schemaOf(stage.input))
  private lazy val columns: Array[Int] = stage.places.toArray

  override def apply(batches: Iterator[ColumnarBatch]): Iterator[ColumnarBatch] = batches.flatMap(filter)

  /** The rows before one that fails are given first, since a limit may never reach it. */
  private def filter(batch: ColumnarBatch): Iterator[ColumnarBatch] = {
    val (test, rowAt, passing) = (passes, rowsOf.forExpressions(batch), new Array[Int](batch.numRows))
    var (row, count) = (0, 0)
    var failure: Iterator[Nothing] = Iterator.empty
    try
      while (row < passing.length) {
        passing(count) = row
        count += (if (test(rowAt(row))) 1 else 0)
        row += 1
      }
    catch { case NonFatal(error) => failure = Iterator.single(error).map(throw _) }
    val kept = Iterator.single(count).filter(_ > 0)
    kept.map(count => Batches.rows(Batches.columns(batch, columns), Arrays.copyOf(passing, count))) ++ failure
  }
}
