package io.icekeel.rowlevel

import io.icekeel.spark.MergeErrors
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{UnsafeProjection, UnsafeRow}
import org.apache.spark.sql.types.{BinaryType, DataType, LongType}
import org.roaringbitmap.RoaringBitmap

/** The rows of one file that a statement has matched. With `isOnceEach`, a second match fails it. */
private final class Matches(isOnceEach: Boolean) {
  val removed: RoaringBitmap = new RoaringBitmap
  private val all: RoaringBitmap = new RoaringBitmap

  /** The sum of the removed rows of each record that was merged. */
  var removalsMerged: Long = 0

  def add(position: Int, isRemoved: Boolean): Unit = {
    if (isOnceEach && !all.checkedAdd(position)) throw MergeErrors.matchedTwice()
    if (isRemoved) removed.add(position)
  }

  /** AQE may give one row of the target to several tasks of a join. */
  def merge(record: InternalRow): Unit = {
    val (moreRemoved, more) = (Bitmaps.fromBytes(record.getBinary(1)), Bitmaps.fromBytes(record.getBinary(2)))
    if (RoaringBitmap.intersects(all, more)) throw MergeErrors.matchedTwice()
    all.or(more)
    removed.or(moreRemoved)
    removalsMerged += moreRemoved.getLongCardinality
  }
}

private object Matches {
  private val Columns: Array[DataType] = Array(LongType, BinaryType, BinaryType)

  def records(files: Iterator[(Long, Matches)]): Iterator[(Long, UnsafeRow)] = {
    lazy val pack = UnsafeProjection.create(Columns)
    files.map { case (file, matches) =>
      (file, pack(InternalRow(file, Bitmaps.toBytes(matches.removed), Bitmaps.toBytes(matches.all))).copy())
    }
  }

  /** Of these files, from records of any. The shuffle takes each record for a row of the table. */
  def read(files: Seq[Long], shuffled: Iterator[InternalRow]): Map[Long, Matches] = {
    val (found, record) =
      (files.map((_, new Matches(isOnceEach = false))).toMap, new UnsafeRow(Columns.length))
    for (row <- shuffled.map(_.asInstanceOf[UnsafeRow])) {
      record.pointTo(row.getBaseObject, row.getBaseOffset, row.getSizeInBytes)
      found.get(record.getLong(0)).foreach(_.merge(record))
    }
    found
  }
}
