package io.icekeel.net

import scala.annotation.tailrec

import io.icekeel.iceberg.JavaSplit
import io.icekeel.pipeline.{Batches, RowBatch, UnsafeCopies}
import io.icekeel.spark.InputFile
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection
import org.apache.spark.sql.connector.metric.CustomTaskMetric
import org.apache.spark.sql.connector.read.{InputPartition, PartitionReader, PartitionReaderFactory}
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.vectorized.ColumnarBatch

/** iceberg-java's readers, as batches even where it reads rows. No batch spans two files. */
object JavaReaders {
  def of(
      partition: InputPartition,
      iceberg: PartitionReaderFactory,
      schema: StructType): PartitionReader[ColumnarBatch] =
    if (iceberg.supportColumnarReads(partition)) iceberg.createColumnarReader(partition)
    else new RowsAsBatches(iceberg.createReader(partition), schema, hiddenColumns = 0)

  /** By each row's position, since Java's reader and ours skip different rows. */
  private[net] def from(
      position: Long,
      split: JavaSplit,
      iceberg: PartitionReaderFactory,
      schema: StructType): PartitionReader[ColumnarBatch] =
    if (iceberg.supportColumnarReads(split.partition)) {
      val batches = iceberg.createColumnarReader(split.partition)
      split.prepare(batches)
      val shown = schema.indices.map(_ + split.hiddenColumns).toArray
      split.positionColumn.fold(batches)(new BatchesFrom(batches, position, _, shown))
    } else {
      val rows = iceberg.createReader(split.partition)
      split.prepare(rows)
      new RowsAsBatches(
        split.positionColumn.fold(rows)(new RowsFrom(rows, position, _)),
        schema,
        split.hiddenColumns)
    }

  private abstract class Wrapper[T](inner: PartitionReader[_]) extends PartitionReader[T] {
    override def currentMetricsValues(): Array[CustomTaskMetric] = inner.currentMetricsValues()

    override def close(): Unit = inner.close()
  }

  private final class RowsFrom(rows: PartitionReader[InternalRow], position: Long, column: Int)
      extends Wrapper[InternalRow](rows) {
    @tailrec override def next(): Boolean = rows.next() && (rows.get().getLong(column) >= position || next())

    override def get(): InternalRow = rows.get()
  }

  private final class BatchesFrom(
      batches: PartitionReader[ColumnarBatch],
      position: Long,
      column: Int,
      shown: Array[Int])
      extends Wrapper[ColumnarBatch](batches) {
    private var batch: ColumnarBatch = _

    @tailrec override def next(): Boolean = batches.next() && {
      val (whole, positions) = (batches.get(), batches.get().column(column))
      val first = (0 until whole.numRows).indexWhere(positions.getLong(_) >= position)
      if (first < 0) next()
      else {
        batch = Batches.rows(Batches.columns(whole, shown), Array.range(first, whole.numRows))
        true
      }
    }

    override def get(): ColumnarBatch = batch
  }

  /** Leaves out the first `hiddenColumns` of each row. */
  private final class RowsAsBatches(
      rows: PartitionReader[InternalRow],
      schema: StructType,
      hiddenColumns: Int)
      extends Wrapper[ColumnarBatch](rows) {
    private val toUnsafe: UnsafeProjection = UnsafeCopies.of(schema.map(_.dataType), hiddenColumns)
    private val gathered: RowBatch.Builder = new RowBatch.Builder(schema)
    private var batch: ColumnarBatch = _
    private var hasEnded: Boolean = false

    /** Set while the reader stands on a row of the next file. */
    private var following: Option[InputFile] = None

    override def next(): Boolean = (following.nonEmpty || advance()) && {
      following.foreach(_.makeCurrent())
      following = None
      val (file, mark) = (InputFile.current(), InputFile.mark())
      gathered.add(toUnsafe(rows.get()))
      while (following.isEmpty && !gathered.isFull && advance())
        if (InputFile.mark() eq mark) gathered.add(toUnsafe(rows.get()))
        else following = Some(InputFile.current())
      if (following.nonEmpty) file.makeCurrent()
      batch = gathered.take()
      true
    }

    private def advance(): Boolean = {
      hasEnded = hasEnded || !rows.next()
      !hasEnded
    }

    override def get(): ColumnarBatch = batch
  }
}
