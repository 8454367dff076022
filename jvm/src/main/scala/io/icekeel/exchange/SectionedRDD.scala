package io.icekeel.exchange

import org.apache.spark.{NarrowDependency, Partition, TaskContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.{CoalescedPartitionSpec, ShufflePartitionSpec}

/** Each of its tasks reads some of `records`' partitions in turn, and gives an iterator for each. */
private final class SectionedRDD(records: RDD[InternalRow], counts: Seq[Int])
    extends RDD[Iterator[InternalRow]](records.context, Seq(new SectionedRDD.Sections(records, counts))) {
  override protected def getPartitions: Array[Partition] = Array.tabulate(counts.size) { task =>
    val sections = dependencies.head.asInstanceOf[SectionedRDD.Sections].getParents(task)
    SectionedRDD.Task(task, sections.map(records.partitions(_)))
  }

  override def compute(task: Partition, context: TaskContext): Iterator[Iterator[InternalRow]] =
    task.asInstanceOf[SectionedRDD.Task].sections.iterator.map(records.iterator(_, context))
}

private object SectionedRDD {

  /**
   * Of compressed frames. The groups of so much mostly fit a task's share, and even the processor's cache.
   */
  private val SectionBytes: Long = 2L << 20

  private final case class Task(index: Int, sections: Seq[Partition]) extends Partition

  private final class Sections(records: RDD[InternalRow], counts: Seq[Int])
      extends NarrowDependency(records) {
    private val starts: Array[Int] = counts.scanLeft(0)(_ + _).toArray

    override def getParents(task: Int): Seq[Int] = starts(task) until starts(task + 1)
  }

  /** Divides what AQE has joined for one task. No key is in two sections. */
  def sectionsOf(spec: ShufflePartitionSpec): Seq[ShufflePartitionSpec] = spec match {
    case CoalescedPartitionSpec(start, end, Some(bytes)) if bytes > SectionBytes =>
      val width = ((end - start) * SectionBytes / bytes).toInt.max(1)
      (start until end by width).map(first => CoalescedPartitionSpec(first, end.min(first + width), None))
    case _ => Seq(spec)
  }
}
