package io.icekeel.join

import scala.collection.mutable

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Expression, UnsafeProjection, XxHash64}
import org.apache.spark.sql.catalyst.util.TypeUtils
import org.apache.spark.sql.types.{DataType, IntegerType, LongType}
import org.apache.spark.unsafe.types.UTF8String

/** One key's values in ascending order: all of them if `isWhole`, and else the two bounds, or none. */
final case class KeyValues(values: Seq[Any], isWhole: Boolean) {
  def isUnknown: Boolean = values.isEmpty && !isWhole
}

/**
 * The keys of some rows that have no null key: a word for each, as a `KeySet` takes it, and each key's
 * values.
 */
final case class KeySummary(words: Seq[Array[Long]], keys: Seq[KeyValues])

object KeySummary {
  private val MostListedValues: Int = 512
  private val MostValueBytes: Int = 1024

  def isHashed(keys: Seq[Expression]): Boolean =
    keys.size > 1 || !Seq(IntegerType, LongType).contains(keys.head.dataType)

  def wordOf(keys: Seq[Expression]): Expression = if (isHashed(keys)) new XxHash64(keys) else keys.head

  /**
   * `keys` are bound, and `forAllRows` shows rows until one is turned down. None if there are more than
   * `mostWords`.
   */
  def of(keys: Seq[Expression], mostWords: Long)(
      forAllRows: (InternalRow => Boolean) => Boolean): Option[KeySummary] = {
    val (project, place) = (UnsafeProjection.create(keys :+ wordOf(keys)), keys.size)
    val (columns, words) =
      (keys.map(key => new Gatherer(key.dataType)).toArray, new mutable.ArrayBuilder.ofLong)
    val isShort = wordOf(keys).dataType == IntegerType
    var (count, last) = (0L, 0L)
    val fits = forAllRows { row =>
      val values = project(row)
      if (!values.anyNull) {
        var key = 0
        while (key < columns.length) {
          columns(key).add(values.get(key, columns(key).ty))
          key += 1
        }
        val word = if (isShort) values.getInt(place).toLong else values.getLong(place)
        if (count == 0 || word != last) {
          words += word
          count += 1
          last = word
        }
      }
      count <= mostWords
    }
    Some(fits).filter(identity).map(_ => KeySummary(List(words.result()), columns.map(_.result).toList))
  }

  def merged(parts: Seq[KeySummary], types: Seq[DataType]): KeySummary = KeySummary(
    parts.flatMap(_.words),
    types.zipWithIndex.map { case (ty, key) =>
      val column = new Gatherer(ty)
      parts.foreach(part => column.addAll(part.keys(key)))
      column.result
    })

  private final class Gatherer(val ty: DataType) {
    private val ordering: Ordering[Any] = TypeUtils.getInterpretedOrdering(ty)
    private val listed: mutable.TreeSet[Any] = mutable.TreeSet.empty(ordering)
    private var (lowest, highest): (Any, Any) = (null, null)
    private var (isWhole, isUnknown) = (true, false)

    def add(value: Any): Unit = {
      isUnknown ||= (value match {
        case text: UTF8String => text.numBytes > MostValueBytes
        case bytes: Array[Byte] => bytes.length > MostValueBytes
        case _ => false
      })
      if (!isUnknown) {
        if (lowest == null || ordering.lt(value, lowest)) lowest = InternalRow.copyValue(value)
        if (highest == null || ordering.gt(value, highest)) highest = InternalRow.copyValue(value)
        if (isWhole && !listed.contains(value)) {
          listed += InternalRow.copyValue(value)
          isWhole = listed.size <= MostListedValues
        }
      }
    }

    def addAll(other: KeyValues): Unit = {
      other.values.foreach(add)
      isWhole &&= other.isWhole
      isUnknown ||= other.isUnknown
    }

    def result: KeyValues =
      KeyValues(
        if (isUnknown) Nil else if (isWhole) listed.toList else List(lowest, highest),
        isWhole && !isUnknown)
  }
}
