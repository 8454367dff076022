package io.icekeel.rowlevel

import scala.collection.mutable

import io.icekeel.iceberg.RowPartitions
import org.apache.spark.TaskContext
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{BoundReference, UnsafeProjection, XXH64}
import org.apache.spark.sql.types.DataType

/**
 * The partitions of the shuffle of changes. New rows go to buckets, by their partition of the table. Matches
 * go to the slots after those, by their file.
 */
private final case class Destinations(buckets: Int, slots: Int) {
  def count: Int = buckets + slots

  def bucketOf(partitionHash: Int): Int = Math.floorMod(partitionHash, buckets)

  def slotOf(file: Long): Int = buckets + Math.floorMod(file, slots.toLong).toInt
}

/** Turns a task's [[Change]]s into shuffle records: each new row, and at the end the matches of each file. */
private final class ChangeSender(
    types: Array[DataType],
    partitions: RowPartitions,
    destinations: Destinations,
    isOnceEach: Boolean,
    census: Census)
    extends Serializable {

  def apply(changes: Iterator[InternalRow]): Iterator[Product2[Int, InternalRow]] = {
    val files = mutable.LongMap.empty[Matches]
    var (newRows, checksum) = (0L, 0L)
    lazy val newRowOf = UnsafeProjection.create(
      types.indices.map(place => BoundReference(Change.NewRow + place, types(place), nullable = true)))
    lazy val hashOf = partitions.hasher

    def hasNewRow(change: InternalRow): Boolean = {
      val kind = change.getInt(Change.Kind)
      if (kind != Change.Adds) {
        val file = change.getLong(Change.File)
        val matches = files.getOrElseUpdate(file, new Matches(isOnceEach))
        val position = if (change.isNullAt(Change.Position)) -1L else change.getLong(Change.Position)
        if (position >= 0) matches.add(Math.toIntExact(position), isRemoved = kind != Change.Touches)
        checksum += XXH64.hashLong(position, file + kind)
      }
      kind == Change.Replaces || kind == Change.Adds
    }

    def newRecord(change: InternalRow): Product2[Int, InternalRow] = {
      val row = newRowOf(change).copy()
      newRows += 1
      checksum += XXH64.hashUnsafeWords(row.getBaseObject, row.getBaseOffset, row.getSizeInBytes, 0)
      (destinations.bucketOf(hashOf(row)), row)
    }

    changes.filter(hasNewRow).map(newRecord) ++ {
      val removed = files.iterator.map { case (file, matches) =>
        (file, matches.removed.getLongCardinality)
      }.toMap
      census.add(
        Changes(Map(TaskContext.getPartitionId() -> Sent(removed.values.sum, newRows, checksum)), removed, 0))
      Matches.records(files.iterator).map { case (file, record) => (destinations.slotOf(file), record) }
    }
  }
}
