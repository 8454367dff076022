package io.icekeel.join

import org.apache.spark.broadcast.Broadcast
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, SortOrder}
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution.{SparkPlan, UnaryExecNode}

/** Without AQE, tells `sources` of the exchange under it, once Spark has made the last copy of that. */
final case class KeySourceExec(@transient sources: KeySourceExec.Sources, child: SparkPlan)
    extends UnaryExecNode {
  override def nodeName: String = "IcekeelKeys"
  override def output: Seq[Attribute] = child.output
  override def outputPartitioning: Partitioning = child.outputPartitioning
  override def outputOrdering: Seq[SortOrder] = child.outputOrdering

  override protected def stringArgs: Iterator[Any] = Iterator.empty
  override protected def doCanonicalize(): SparkPlan = child.canonicalized
  override protected def doPrepare(): Unit = sources.all.foreach(_.readFrom(child))
  override protected def doExecute(): RDD[InternalRow] = child.execute()
  override def doExecuteBroadcast[T](): Broadcast[T] = child.executeBroadcast()
  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan = copy(child = newChild)
}

object KeySourceExec {
  final class Sources(val all: Seq[KeySource])
}
