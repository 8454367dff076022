package io.icekeel.sort

import io.icekeel.feed.{BatchedRows, FedStage, FeedExec, FeedTerms}
import io.icekeel.pipeline.{Keys, TaskInputExec}
import io.icekeel.proto
import io.icekeel.spark.MappedRDD
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, SortOrder}
import org.apache.spark.sql.catalyst.plans.physical._
import org.apache.spark.sql.execution.{SortExec, SparkPlan, UnaryExecNode}
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}

/** Sorts each task's rows. With a `limit` it may leave out those that the operator above would drop. */
final case class NativeSortExec(
    order: Seq[SortOrder],
    global: Boolean,
    limit: Option[proto.GroupLimit],
    terms: FeedTerms,
    child: SparkPlan)
    extends UnaryExecNode
    with FeedExec {
  override def nodeName: String = "IcekeelSort"

  override def output: Seq[Attribute] = child.output

  override def outputOrdering: Seq[SortOrder] = order

  override def outputPartitioning: Partitioning = child.outputPartitioning

  override def requiredChildDistribution: Seq[Distribution] =
    Seq(if (global) OrderedDistribution(order) else UnspecifiedDistribution)

  override protected def stringArgs: Iterator[Any] =
    Iterator[Any](order, global) ++ limit.map(first => s"IcekeelGroupLimit(${first.getRanks})")

  override lazy val metrics: Map[String, SQLMetric] = Map(
    "spillSize" -> SQLMetrics.createSizeMetric(sparkContext, "spill size"),
    "tasksPastCap" -> FedStage.pastCapMetric(sparkContext))

  override protected def doExecute(): RDD[InternalRow] = {
    val keys = Keys.of(order, output).fold(why => throw new IllegalStateException(why), identity)
    val inSpark = SortExec(order, global = false, TaskInputExec(output, supportsColumnar = false))
    val (sort, columns) =
      (new TaskSort(keys, limit, inSpark, terms, metrics("spillSize"), metrics("tasksPastCap")), types)
    // It takes no row until it is asked for one, since a rewrite below it needs the task's writer.
    MappedRDD(child.execute())(rows => new BatchedRows(Iterator.single(rows).flatMap(sort(_)), columns))
  }

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan = copy(child = newChild)
}
