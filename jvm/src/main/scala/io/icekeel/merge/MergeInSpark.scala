package io.icekeel.merge

import io.icekeel.pipeline.{TaskInputExec, UnsafeCopies}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.execution.SortExec
import org.apache.spark.sql.types.LongType

/** Merges with Spark's sorter, which spills, and Spark's expressions. Make it on the driver. */
private final class MergeInSpark(partials: Partials) extends Serializable {

  /** Spark's sort is not stable, and `first` and `last` need a group's rows in their order. */
  private val sort: SortExec = {
    val place = AttributeReference("place", LongType, nullable = false)()
    SortExec(
      (partials.keys :+ place).map(SortOrder(_, Ascending)),
      global = false,
      TaskInputExec(partials.columns :+ place, supportsColumnar = false))
  }

  def apply(rows: Iterator[InternalRow]): Iterator[InternalRow] = {
    val (types, joined) = (partials.columns.map(_.dataType), new JoinedRow)
    val (numbered, place) = (UnsafeCopies.of(types :+ LongType), new SpecificInternalRow(Seq(LongType)))
    val sorted = sort
      .createSorter()
      .sort(rows.map { row =>
        place.setLong(0, place.getLong(0) + 1)
        numbered(joined(row, place))
      })
      .buffered
    val (keyOf, buffers, toOutput) = (partials.keyProjection(), partials.buffers(), UnsafeCopies.of(types))
    Iterator.continually(sorted).takeWhile(_.hasNext).map { _ =>
      val (key, buffer) = (keyOf(sorted.head).copy(), buffers.empty())
      while (sorted.hasNext && keyOf(sorted.head) == key) buffers.add(buffer, sorted.next())
      toOutput(joined(key, buffer))
    }
  }
}
