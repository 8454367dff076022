package io.icekeel.feed

import io.icekeel.pipeline.{BatchRows, Batches}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow
import org.apache.spark.sql.types.DataType
import org.apache.spark.sql.vectorized.ColumnarBatch

/** Some columns of a whole batch in the guise of a row, because Spark hands a writer nothing but rows. */
final class BatchCarrier(val whole: ColumnarBatch, val ordinals: Array[Int]) extends GenericInternalRow(0) {
  val batch: ColumnarBatch = Batches.columns(whole, ordinals)

  def this(whole: ColumnarBatch) = this(whole, Array.range(0, whole.numCols))
}

/**
 * A task's rows on their way to a native write. Our own operators take `carried`, which holds rows and
 * [[BatchCarrier]]s. Anything else sees plain rows, so no plan that AQE makes can show a carrier to Spark.
 */
final class BatchedRows(private val carried: Iterator[InternalRow], types: Array[DataType])
    extends Iterator[InternalRow] {
  private lazy val rows: Iterator[InternalRow] = {
    val rowsOf = new BatchRows(types)
    carried.flatMap(BatchedRows.unpacked(_, rowsOf))
  }

  override def hasNext: Boolean = rows.hasNext

  override def next(): InternalRow = rows.next()
}

object BatchedRows {
  def carried(rows: Iterator[InternalRow]): Iterator[InternalRow] = rows match {
    case batched: BatchedRows => batched.carried
    case _ => rows
  }

  def unpacked(row: InternalRow, rowsOf: BatchRows): Iterator[InternalRow] = row match {
    case carrier: BatchCarrier => rowsOf(carrier.batch)
    case _ => Iterator.single(row)
  }
}
