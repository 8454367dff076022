package io.icekeel.rowlevel

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow

/**
 * Plans the tasks of a rewrite, once its changes are shuffled. `kept` has a load for each piece of a file.
 */
private final class RewriteTasks(
    job: RewriteJob,
    shuffle: ChangeShuffle,
    binning: Binning,
    kept: Seq[Load],
    cores: Int) {
  import shuffle.destinations

  private val buckets: Range = 0 until destinations.buckets

  /** Only a distribution by partitions keeps Spark from writing on every core. */
  private val binWeight: Long =
    if (job.target.partitionColumns.nonEmpty && job.ranges.isEmpty) job.target.advisedBytes
    else binning.spread(kept.map(_.weight).sum + buckets.map(shuffle.bytes).sum, cores)

  /**
   * Were the new rows of these divided by the tasks that made them, each of their files would span the whole
   * order.
   */
  private val ranged: Set[Int] = buckets.filter(job.ranges.nonEmpty && shuffle.bytes(_) > binWeight).toSet

  private val loads: Seq[Load] = {
    def partitionOf(load: Load): Int = load.pieces.head.file.partition
    val ofBucket = kept.sortBy(partitionOf).groupBy(load => destinations.bucketOf(partitionOf(load)))
    val all = buckets.map { bucket =>
      val newRows = if (ranged(bucket)) Nil else shuffle.newRows(bucket, binWeight)
      ofBucket.getOrElse(bucket, Nil) ++ newRows.map(some => Load(Nil, Seq(some), some.bytes))
    }
    binning(all, binWeight)
  }

  def rows(task: BinRewrite): RDD[InternalRow] = {
    val matches = loads.map { load =>
      val slots = load.pieces.map(piece => destinations.slotOf(piece.file.id))
      slots.distinct.filter(shuffle.bytes(_) > 0).map(shuffle.whole)
    }
    val specs = (matches.flatten ++ loads.flatMap(_.newRows.map(_.spec))).distinct
    val changes =
      if (ranged.isEmpty) shuffle.read(specs)
      else shuffle.read(specs).union(shuffle.inRanges(ranged.toSeq, job.ranges, binWeight))
    val partitionOf = specs.zip(changes.partitions).toMap
    val ofFiles = loads.zip(matches).zipWithIndex.map { case ((load, slots), index) =>
      Bin(index, load.pieces, slots.map(partitionOf), load.newRows.map(some => partitionOf(some.spec)))
    }
    val ofRanges = changes.partitions.drop(specs.size).zipWithIndex.map { case (range, index) =>
      Bin(ofFiles.size + index, Nil, Nil, Seq(range))
    }
    new RewriteRDD(changes, (ofFiles ++ ofRanges).toArray, task)
  }
}
