package io.icekeel.feed

import scala.collection.compat._

import io.icekeel.pipeline.{BatchRows, Batches}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, GenericInternalRow}
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.types.DataType
import org.apache.spark.sql.vectorized.ColumnarBatch

/** Some columns of a whole batch in the guise of a row, because Spark hands a writer nothing but rows. */
final class BatchCarrier(val whole: ColumnarBatch, val ordinals: Array[Int]) extends GenericInternalRow(0) {
  val batch: ColumnarBatch = Batches.columns(whole, ordinals)

  def this(whole: ColumnarBatch) = this(whole, Array.range(0, whole.numCols))
}

/**
 * A task's rows on their way from one of our operators. Our own operators take `carried`, which holds rows
 * and [[BatchCarrier]]s. Anything else sees plain rows, so no plan that AQE makes can show a carrier to
 * Spark.
 */
final class BatchedRows private (
    types: Array[DataType],
    private val sections: Iterator[Iterator[InternalRow]])
    extends Iterator[InternalRow] {
  def this(carried: Iterator[InternalRow], types: Array[DataType]) = this(types, Iterator.single(carried))

  private lazy val rows: Iterator[InternalRow] = {
    val rowsOf = new BatchRows(types)
    sections.flatten.flatMap(BatchedRows.unpacked(_, rowsOf))
  }

  override def hasNext: Boolean = rows.hasNext

  override def next(): InternalRow = rows.next()
}

object BatchedRows {

  /** No key of the shuffle below may be in two of `sections`. */
  def inSections(sections: Iterator[Iterator[InternalRow]], types: Array[DataType]): BatchedRows =
    new BatchedRows(types, sections)

  def sections(rows: Iterator[InternalRow]): Iterator[Iterator[InternalRow]] = rows match {
    case batched: BatchedRows => batched.sections
    case _ => Iterator.single(rows)
  }

  def carried(rows: Iterator[InternalRow]): Iterator[InternalRow] = rows match {
    case batched: BatchedRows => batched.sections.flatten
    case _ => rows
  }

  /** Gives a plain row for each of `rows`, and for each row of a carrier among them. */
  def plain(rows: Iterator[InternalRow], columns: Seq[Attribute]): Iterator[InternalRow] =
    new BatchedRows(carried(rows), columns.map(_.dataType).toArray)

  def counted(carried: Iterator[InternalRow], rows: SQLMetric): Iterator[InternalRow] = carried.tapEach {
    case carrier: BatchCarrier => rows.add(carrier.batch.numRows.toLong)
    case _ => rows.add(1)
  }

  def unpacked(row: InternalRow, rowsOf: BatchRows): Iterator[InternalRow] = row match {
    case carrier: BatchCarrier => rowsOf(carrier.batch)
    case _ => Iterator.single(row)
  }
}
