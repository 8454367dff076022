package io.icekeel.rowlevel

import io.icekeel.iceberg.{FilePiece, TargetFile}

/**
 * Work that is not divided further. Its weight is in shuffled bytes, by which Iceberg advises a task's size.
 */
private final case class Load(pieces: Seq[FilePiece], newRows: Seq[NewRows], weight: Long) {
  def and(next: Load): Load = Load(pieces ++ next.pieces, newRows ++ next.newRows, weight + next.weight)
}

/**
 * Gives each task files of one partition together with that partition's new rows, so that it writes them as
 * one file. It follows the rules by which AQE sizes the tasks of Spark's plan.
 */
private final class Binning(advisedBytes: Long) {
  import Binning._

  def pieceCount(file: TargetFile): Long = ShuffledPerStored * file.bytes / advisedBytes

  def loadOf(piece: FilePiece, removedRows: Long): Load = {
    val keptShare = (1 - removedRows.toDouble / piece.file.rows.max(1)).max(0)
    Load(Seq(piece), Nil, advisedBytes / MostFiles + 1 + (ShuffledPerStored * piece.bytes * keptShare).toLong)
  }

  /** The weight of a bin, if `weight` is to be spread over all the cores. */
  def spread(weight: Long, cores: Int): Long = advisedBytes.min(LeastWeight.max(weight / cores))

  /** A load for each task. `buckets` have their loads in the order in which they may be joined. */
  def apply(buckets: Seq[Seq[Load]], binWeight: Long): Seq[Load] =
    joined(buckets.flatMap(joined(_, binWeight)), LeastWeight.min(binWeight))

  /** Joins neighbours into loads of about `weight`, and alike in size. None is left far lighter. */
  private def joined(loads: Seq[Load], weight: Long): Seq[Load] = {
    val total = loads.map(_.weight).sum
    val even = total / math.round(total.toDouble / weight).max(1)
    val latestFirst = loads.foldLeft(List.empty[Load]) {
      case (open :: done, load) if open.weight < even / 2 || open.weight + load.weight / 2 <= even =>
        open.and(load) :: done
      case (done, load) => load :: done
    }
    latestFirst match {
      case rest :: last :: done if rest.weight < even / 2 => (last.and(rest) :: done).reverse
      case _ => latestFirst.reverse
    }
  }
}

private object Binning {

  /** Iceberg's own guess at how much larger rows are in a shuffle than in a file. */
  private val ShuffledPerStored: Long = 3

  /** Of one bin, however small they are. */
  private val MostFiles: Long = 400

  /** Bins that are lighter than this share a task. */
  private val LeastWeight: Long = 16L << 20
}
