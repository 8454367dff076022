package io.icekeel.spark

import org.apache.spark.{Partition, SparkContext, TaskContext}
import org.apache.spark.broadcast.Broadcast
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.execution.{LeafExecNode, SparkPlan}

/**
 * Some of Spark's own operators, which a task can run on rows that it has. They travel as bytes, which only a
 * task that needs them unpacks.
 */
final class PlanInTask private (packed: Packed[(RDD[InternalRow], Partition, Seq[PlanInTask.Slot])])
    extends Serializable {

  /** Takes `UnsafeRow`s for each input. */
  def apply(inputs: Iterator[InternalRow]*): Iterator[InternalRow] = {
    // The operators' metrics belong to no plan, so the task must not learn of them.
    val (rows, partition, slots) = SparkInternals.outsideTask(() => packed.unpack())
    for ((slot, input) <- slots.zip(inputs)) slot.rows = input
    rows.iterator(partition, TaskContext.get())
  }
}

object PlanInTask {

  /** Call it on the driver, in the session. `plan` puts the operators over leaves that have these columns. */
  def of(context: SparkContext, inputs: Seq[Attribute]*)(plan: Seq[SparkPlan] => SparkPlan): PlanInTask = {
    val slots: Seq[Slot] = inputs.toList.map(_ => new Slot(context))
    val rows =
      plan(inputs.toList.zip(slots).map { case (columns, slot) => SlotExec(columns, slot) }).execute()
    new PlanInTask(new Packed((rows, rows.partitions.head, slots)))
  }

  private object Whole extends Partition {
    override def index: Int = 0
  }

  private final class Slot(context: SparkContext) extends RDD[InternalRow](context, Nil) {
    @transient var rows: Iterator[InternalRow] = _

    override protected def getPartitions: Array[Partition] = Array(Whole)
    override def compute(partition: Partition, task: TaskContext): Iterator[InternalRow] = rows
  }

  private final case class SlotExec(output: Seq[Attribute], slot: Slot) extends LeafExecNode {
    override protected def doExecute(): RDD[InternalRow] = slot
  }

  /** Stands for an exchange that has made `relation`. */
  final case class BroadcastExec(output: Seq[Attribute], relation: Broadcast[AnyRef]) extends LeafExecNode {
    override protected def doExecute(): RDD[InternalRow] =
      throw new UnsupportedOperationException("A broadcast gives no rows")

    override def doExecuteBroadcast[T](): Broadcast[T] = relation.asInstanceOf[Broadcast[T]]
  }
}
