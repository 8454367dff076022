package io.icekeel.rowlevel

import io.icekeel.iceberg.FilePiece
import io.icekeel.spark.SparkInternals
import org.apache.spark.{InterruptibleIterator, NarrowDependency, Partition, TaskContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow

/**
 * One task's work. `matches` and `newRows` are partitions of the changes, and the first may have other
 * files'.
 */
private final case class Bin(
    index: Int,
    pieces: Seq[FilePiece],
    matches: Seq[Partition],
    newRows: Seq[Partition])
    extends Partition

private final class RewriteRDD(
    changes: RDD[InternalRow],
    @transient private val bins: Array[Bin],
    task: BinRewrite)
    extends RDD[InternalRow](changes.context, Seq(new RewriteRDD.Reads(changes, bins))) {
  override protected def getPartitions: Array[Partition] = bins.map(bin => bin: Partition)

  override protected def getPreferredLocations(bin: Partition): Seq[String] =
    bin.asInstanceOf[Bin].pieces.sortBy(-_.bytes).take(1).flatMap(_.input.preferredLocations())

  override def compute(partition: Partition, context: TaskContext): Iterator[InternalRow] = {
    val bin = partition.asInstanceOf[Bin]
    def read(parts: Seq[Partition]): Iterator[InternalRow] =
      parts.iterator.flatMap(changes.iterator(_, context))
    SparkInternals.countInputBytes(context)
    new InterruptibleIterator(context, task(bin.pieces, read(bin.matches), read(bin.newRows)))
  }
}

private object RewriteRDD {
  private final class Reads(changes: RDD[InternalRow], bins: Array[Bin]) extends NarrowDependency(changes) {
    private val parents: Array[Array[Int]] =
      bins.map(bin => (bin.matches ++ bin.newRows).map(_.index).toArray)

    override def getParents(bin: Int): Seq[Int] = parents(bin).toSeq
  }
}
