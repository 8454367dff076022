package io.icekeel.verify

import scala.collection.compat._

import io.icekeel.feed.BatchedRows
import io.icekeel.pipeline.{BatchRows, RunningPipeline, TaskInputExec}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Ascending, Attribute, SortOrder, UnsafeRow}
import org.apache.spark.sql.execution.SortExec

/**
 * Compares a join's rows with those of Spark's join. `sides` are the columns and the keys of its build side
 * and its probe side. Make it in the session.
 */
final class JoinCheck(sides: Seq[(Seq[Attribute], Seq[Attribute])], output: Seq[Attribute])
    extends Serializable {
  private type Rows = Iterator[InternalRow]

  /** They keep a copy of each side, on disk if need be. */
  private val sorts: Seq[SortExec] = sides.map { case (columns, keys) =>
    SortExec(
      keys.map(SortOrder(_, Ascending)),
      global = false,
      TaskInputExec(columns, supportsColumnar = false))
  }

  /** Gives what `native` does, and fails at the end if `inSpark` gives other rows. */
  def apply(build: Rows, probe: Rows)(native: (Rows, Rows) => Rows, inSpark: (Rows, Rows) => Rows): Rows = {
    val copies = sorts.map(_.createSorter())
    val inputs = Seq(build, probe).zipWithIndex.map { case (rows, side) =>
      val rowsOf = new BatchRows(sorts(side).schema)
      BatchedRows
        .carried(rows)
        .tapEach(
          BatchedRows.unpacked(_, rowsOf).foreach(row => copies(side).insertRow(row.asInstanceOf[UnsafeRow])))
    }
    val schema = RunningPipeline.schemaOf(output)
    val (tally, rowsOf) = (Tally.ofRow(schema), new BatchRows(schema))
    var ours = Tally()
    native(inputs.head, inputs.last).tapEach(BatchedRows.unpacked(_, rowsOf).foreach(ours += tally(_))) ++ {
      inputs.foreach(_.foreach(_ => ()))
      val sparks = inSpark(copies.head.sort(), copies.last.sort()).map(tally).foldLeft(Tally())(_ + _)
      copies.foreach(_.cleanupResources())
      if (ours != sparks)
        throw Difference.failure("a join", s"its ${ours.rows} rows are not the ${sparks.rows} of Spark's own")
      Iterator.empty
    }
  }
}
