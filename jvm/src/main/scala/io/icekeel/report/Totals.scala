package io.icekeel.report

import scala.collection.mutable

import org.apache.spark.util.AccumulatorV2

/** Carries figures about tables from each task that has finished to the report. Its size is bounded. */
abstract class Totals[K, V] extends AccumulatorV2[(K, V), Map[K, V]] {
  private val totals: mutable.Map[K, V] = mutable.Map.empty

  protected def sum(first: V, second: V): V

  /** The key under which `key` counts once there are too many. */
  protected def ofOtherTables(key: K): K

  protected def empty: Totals[K, V]

  override def isZero: Boolean = synchronized(totals.isEmpty)

  override def copy(): Totals[K, V] = {
    val copy = empty
    copy.merge(this)
    copy
  }

  override def copyAndReset(): Totals[K, V] = empty

  override def reset(): Unit = synchronized(totals.clear())

  override def add(entry: (K, V)): Unit = synchronized {
    val (key, more) = entry
    val bounded = if (totals.size < Report.MaxLines || totals.contains(key)) key else ofOtherTables(key)
    totals(bounded) = totals.get(bounded).fold(more)(sum(_, more))
  }

  override def merge(other: AccumulatorV2[(K, V), Map[K, V]]): Unit = other.value.foreach(add)

  override def value: Map[K, V] = synchronized(totals.toMap)
}
