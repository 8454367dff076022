package io.icekeel.join

import scala.collection.compat._

import io.icekeel.feed.{BatchCarrier, BatchedRows, FedStage, FeedTerms, Piece}
import io.icekeel.pipeline.UnsafeCopies
import io.icekeel.spark.PlanInTask
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.JoinedRow
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.types.BooleanType

/**
 * Joins rows that no other task needs. If the build side does not fit, both sides are divided on disk and
 * each part is joined alone. What still has no room goes to `merging`, as [[JoinInSpark]] describes it.
 */
private final class ShuffledJoin(
    work: JoinWork,
    merging: PlanInTask,
    terms: FeedTerms,
    metrics: Map[String, SQLMetric])
    extends TaskJoin(work, terms, metrics) {

  def apply(build: Iterator[InternalRow], probe: Iterator[InternalRow]): Iterator[InternalRow] =
    run(keyed(work.build, build), keyed(work.probe, probe))(joined(_, _, level = 0), inSpark)

  private def joined(build: Rows, probe: Rows, level: Int): Rows = {
    val (table, canBeDivided) = (TaskJoin.newTableNumber(), level < ShuffledJoin.MostLevels)
    val held = new FedStage(work.build.holding(table, canBeDivided), terms, tasksPastCap)
    val pieces =
      Piece.all(BatchedRows.counted(BatchedRows.carried(build), metrics("buildRows")), work.build.schema)
    val isEmpty = !pieces.hasNext
    val rows =
      if (isEmpty && work.needsBuildRows) Iterator.empty
      else
        pieces.find(held.attempt(_).isEmpty) match {
          case None if !isEmpty || held.isOpen =>
            probed(table, probe) { rest =>
              merging(
                BatchedRows.plain(
                  FedStage.carriers(held.finish()),
                  work.build.columns :+ work.build.wasMatched),
                rest)
            }
          case refused =>
            val places = work.build.columns.indices.toArray
            val all = held.finish().map(new BatchCarrier(_, places)) ++ restOf(refused, pieces)
            if (canBeDivided && !isEmpty) divided(all, probe, level + 1)
            else {
              held.noteRefusal()
              inSpark(all, probe)
            }
        }
    rows ++ { held.close(); Iterator.empty }
  }

  private def restOf(refused: Option[Piece], later: Iterator[Piece]): Rows =
    refused.iterator.flatMap(piece => piece.carried ++ later.flatMap(_.carried))

  private def divided(build: Rows, probe: Rows, level: Int): Rows = {
    val builds = new Division(work.build, build, level)
    lazy val probes = new Division(work.probe, probe, level)
    if (!builds.isWhole) inSpark(builds.all, probe)
    else if (!probes.isWhole) inSpark(builds.all, probes.all)
    else
      Iterator
        .iterate(Option(-1))(_.flatMap(last => (builds.partAfter(last) ++ probes.partAfter(last)).minOption))
        .drop(1)
        .takeWhile(_.nonEmpty)
        .flatMap(part => joined(builds.rowsOf(part.get), probes.rowsOf(part.get), level))
  }

  private def inSpark(build: Rows, probe: Rows): Rows = {
    val (flagged, joined, unmatched) =
      (UnsafeCopies.of(work.build.columns.map(_.dataType) :+ BooleanType), new JoinedRow, InternalRow(false))
    merging(
      BatchedRows.plain(build, work.build.columns).map(row => flagged(joined(row, unmatched))),
      BatchedRows.plain(probe, work.probe.columns))
  }

  /** One side's rows in numbered parts, which are read in ascending order. */
  private final class Division(side: JoinSide, rows: Rows, level: Int) {
    private val stage: FedStage = new FedStage(side.dividing(level), terms, tasksPastCap)
    private val pieces: Iterator[Piece] = Piece.all(rows, side.schema)
    private val refused: Option[Piece] = pieces.find(stage.offer(_).isEmpty)
    private val stored: Rows = FedStage.carriers(stage.finish()) ++ {
      stage.noteSpill(metrics("spillSize")); Iterator.empty
    }

    def isWhole: Boolean = refused.isEmpty

    def all: Rows = stored ++ restOf(refused, pieces)

    private def nextPart: Option[Int] = if (stored.hasNext) stage.part else None

    /** It passes over the rows of `part` that were not needed. */
    def partAfter(part: Int): Option[Int] = {
      while (nextPart.exists(_ <= part)) stored.next()
      nextPart
    }

    def rowsOf(part: Int): Rows = new Iterator[InternalRow] {
      override def hasNext: Boolean = nextPart.contains(part)
      override def next(): InternalRow = stored.next()
    }
  }
}

private object ShuffledJoin {

  /** A part that so many divisions have not made fit has few keys. */
  private val MostLevels: Int = 2
}
