package io.icekeel.verify

import scala.collection.mutable

import io.icekeel.pipeline.AggregateStage
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._

/**
 * Each group's buffer as the native scan gave it, and as Spark makes it. All partials come before any row.
 */
private final class GroupPairs(aggregate: AggregateStage, columns: Seq[Attribute]) {
  import aggregate.functions

  private val keys: Seq[Attribute] = aggregate.keys.map(key => AttributeReference("key", key.dataType)())
  private val buffers: Seq[Attribute] = functions.flatMap(_.aggBufferAttributes)
  private val comparison: BufferComparison = new BufferComparison(functions)
  private val partial: Seq[Attribute] = keys ++ functions.flatMap(_.inputAggBufferAttributes)
  private val initial: UnsafeRow =
    UnsafeProjection.create(functions.flatMap(_.initialValues))(InternalRow.empty)
  private val keyOfPartial: UnsafeProjection = UnsafeProjection.create(keys, partial)
  private val bufferOfPartial: UnsafeProjection = UnsafeProjection.create(partial.drop(keys.size), partial)
  private val keyOfRow: UnsafeProjection = UnsafeProjection.create(aggregate.keys, columns)
  private val merge: UnsafeProjection =
    UnsafeProjection.create(functions.flatMap(_.mergeExpressions), buffers ++ partial)
  private val update: UnsafeProjection =
    UnsafeProjection.create(functions.flatMap(_.updateExpressions), buffers ++ columns)

  private val pairs: mutable.LinkedHashMap[UnsafeRow, Pair] = mutable.LinkedHashMap.empty
  private var bytes: Long = 0
  private var hasAllGroups: Boolean = true
  private var lacksGroup: Boolean = false

  private final class Pair {
    var ours: UnsafeRow = initial
    var spark: UnsafeRow = initial
    var partials: Long = 0
    var rows: Long = 0
  }

  def addPartial(row: InternalRow): Unit = {
    val key = keyOfPartial(row)
    val isNew = !pairs.contains(key)
    hasAllGroups &&= !isNew || bytes < BufferComparison.MaxBytes
    if (isNew && hasAllGroups) pairs(key.copy()) = new Pair
    for (pair <- pairs.get(key)) {
      // Merging into an empty buffer can round a mean.
      pair.ours =
        (if (pair.partials == 0) bufferOfPartial(row) else merge(new JoinedRow(pair.ours, row))).copy()
      pair.partials += 1
      if (isNew) bytes += BufferComparison.EntryBytes + key.getSizeInBytes + 2L * pair.ours.getSizeInBytes
    }
  }

  def addRow(row: InternalRow): Unit = pairs.get(keyOfRow(row)) match {
    case Some(pair) =>
      pair.spark = update(new JoinedRow(pair.spark, row)).copy()
      pair.rows += 1
    case None => lacksGroup ||= hasAllGroups
  }

  def difference: Option[String] =
    if (lacksGroup) Some("Icekeel's aggregate lacks a group")
    else {
      val found = pairs.valuesIterator.zipWithIndex.map { case (pair, number) =>
        // With no keys, Spark's code in the net gives a group even for no rows.
        if (pair.rows == 0 && keys.nonEmpty) Some(s"only Icekeel's aggregate has its group $number")
        else
          comparison
            .difference(pair.ours, pair.spark, pair.partials > 1)
            .map(name => s"$name of group $number")
      }
      found.collectFirst { case Some(what) => what }
    }
}
