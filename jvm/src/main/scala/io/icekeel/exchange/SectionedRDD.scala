package io.icekeel.exchange

import org.apache.spark.{NarrowDependency, Partition, TaskContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.{CoalescedPartitionSpec, ShufflePartitionSpec, SparkPlan}
import org.apache.spark.sql.execution.adaptive.{AQEShuffleReadExec, ShuffleQueryStageExec}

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

object SectionedRDD {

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

  /**
   * The rows of a join's two sides, in sections that have the same keys. A task has several only where both
   * come straight from shuffles, and `sized` is large.
   */
  def inStep(sized: SparkPlan, other: SparkPlan): (RDD[Iterator[InternalRow]], RDD[Iterator[InternalRow]]) = {
    def range(spec: ShufflePartitionSpec): Option[(Int, Int)] =
      Some(spec).collect { case CoalescedPartitionSpec(start, end, _) => (start, end) }
    // Running a read also reports its metrics.
    val (whole, otherWhole) = (sized.execute(), other.execute())
    (sized, other) match {
      case (
            AQEShuffleReadExec(stage: ShuffleQueryStageExec, specs),
            AQEShuffleReadExec(otherStage: ShuffleQueryStageExec, others))
          if specs.forall(range(_).nonEmpty) && specs.map(range) == others.map(range) =>
        val sections = specs.map(sectionsOf)
        def read(from: ShuffleQueryStageExec): RDD[Iterator[InternalRow]] =
          new SectionedRDD(
            from.shuffle.getShuffleRDD(sections.flatten.toArray).asInstanceOf[RDD[InternalRow]],
            sections.map(_.size))
        (read(stage), read(otherStage))
      case _ => (undivided(whole), undivided(otherWhole))
    }
  }

  private def undivided(rows: RDD[InternalRow]): RDD[Iterator[InternalRow]] =
    new SectionedRDD(rows, Seq.fill(rows.getNumPartitions)(1))

  /** Divides what AQE has joined for one task. No key is in two sections. */
  def sectionsOf(spec: ShufflePartitionSpec): Seq[ShufflePartitionSpec] = spec match {
    case CoalescedPartitionSpec(start, end, Some(bytes)) if bytes > SectionBytes =>
      val width = ((end - start) * SectionBytes / bytes).toInt.max(1)
      (start until end by width).map(first => CoalescedPartitionSpec(first, end.min(first + width), None))
    case CoalescedPartitionSpec(start, end, _) => Seq(CoalescedPartitionSpec(start, end, None))
    case _ => Seq(spec)
  }
}
