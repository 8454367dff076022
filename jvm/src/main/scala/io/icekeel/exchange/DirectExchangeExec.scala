package io.icekeel.exchange

import io.icekeel.feed.FeedExec
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution.{SparkPlan, UnaryExecNode}

/**
 * Stands for a shuffle from one task into one partition, which would give the same rows in the same order. A
 * compaction by sort has one for each group of files that becomes a single file.
 */
final case class DirectExchangeExec(override val outputPartitioning: Partitioning, child: SparkPlan)
    extends UnaryExecNode
    with FeedExec {
  override def nodeName: String = "IcekeelExchange"

  override def output: Seq[Attribute] = child.output

  override protected def stringArgs: Iterator[Any] = Iterator(outputPartitioning, "within one task")

  override protected def doExecute(): RDD[InternalRow] = child.execute()

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan = copy(child = newChild)
}
