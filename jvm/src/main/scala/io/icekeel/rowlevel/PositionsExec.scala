package io.icekeel.rowlevel

import scala.collection.mutable

import io.icekeel.feed.{BatchCarrier, BatchedRows}
import io.icekeel.pipeline.BatchRows
import io.icekeel.spark.MappedRDD
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeSet, JoinedRow, UnsafeProjection}
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, UnaryNode}
import org.apache.spark.sql.catalyst.util.RowDeltaUtils
import org.apache.spark.sql.execution.{SparkPlan, UnaryExecNode}
import org.apache.spark.sql.types.{BinaryType, DataType}
import org.apache.spark.unsafe.types.UTF8String
import org.roaringbitmap.RoaringBitmap

/** As [[PositionsExec]], for AQE. */
final case class Positions(file: Int, position: Int, packed: Attribute, child: LogicalPlan)
    extends UnaryNode {
  override def output: Seq[Attribute] = child.output :+ packed

  override def producedAttributes: AttributeSet = AttributeSet(packed)

  override protected def withNewChildInternal(newChild: LogicalPlan): LogicalPlan = copy(child = newChild)
}

/**
 * Of the rows by which a merge-on-read statement deletes from one file, a task gives only the first, with all
 * their positions in `packed`. `file` and `position` are places among the child's columns.
 */
final case class PositionsExec(file: Int, position: Int, packed: Attribute, child: SparkPlan)
    extends UnaryExecNode {
  override def nodeName: String = "IcekeelPositions"

  override def output: Seq[Attribute] = child.output :+ packed

  override def producedAttributes: AttributeSet = AttributeSet(packed)

  override protected def stringArgs: Iterator[Any] = Iterator.empty

  override protected def doExecute(): RDD[InternalRow] = {
    val (fileAt, positionAt, types) = (file, position, child.output.map(_.dataType).toArray)
    MappedRDD(child.execute())(new PositionPacker(fileAt, positionAt, types)(_))
  }

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan = copy(child = newChild)
}

private final class PositionPacker(file: Int, position: Int, types: Array[DataType]) {
  private val files: mutable.Map[UTF8String, (InternalRow, RoaringBitmap)] = mutable.LinkedHashMap.empty
  private var lastFile: UTF8String = _
  private var lastPositions: RoaringBitmap = _
  private val rowsOf: BatchRows = new BatchRows(types)
  private val (joined, unpacked) = (new JoinedRow, InternalRow(null))
  private lazy val copyOf: UnsafeProjection = UnsafeProjection.create(types)
  private lazy val toUnsafe: UnsafeProjection = UnsafeProjection.create(types :+ (BinaryType: DataType))

  def apply(rows: Iterator[InternalRow]): Iterator[InternalRow] = {
    val others = BatchedRows.carried(rows).flatMap {
      case carrier: BatchCarrier =>
        val (batch, whole) = (carrier.batch, rowsOf.forExpressions(carrier.batch))
        Iterator.range(0, batch.numRows).filterNot(row => take(batch.getRow(row), whole(row))).map(whole(_))
      case row => if (take(row, row)) Iterator.empty else Iterator.single(row)
    }
    others.map(row => toUnsafe(joined(row, unpacked))) ++ files.valuesIterator.map {
      case (first, positions) =>
        toUnsafe(joined(first, InternalRow(Bitmaps.toBytes(positions))))
    }
  }

  /** It reads only flat columns of `row`. False for a row that goes on as it is. */
  private def take(row: InternalRow, whole: => InternalRow): Boolean =
    row.getInt(0) == RowDeltaUtils.DELETE_OPERATION && row.getLong(position) <= Int.MaxValue && {
      val at = row.getLong(position).toInt
      if (!row.getUTF8String(file).equals(lastFile)) {
        lastFile = row.getUTF8String(file).copy()
        lastPositions = files.getOrElseUpdate(lastFile, (copyOf(whole).copy(), new RoaringBitmap))._2
      }
      lastPositions.add(at)
      true
    }
}
