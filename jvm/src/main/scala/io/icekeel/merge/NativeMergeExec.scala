package io.icekeel.merge

import io.icekeel.feed.{BatchedRows, FedStage, FeedExec, FeedTerms}
import io.icekeel.proto
import io.icekeel.spark.MappedRDD
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeSet, UnsafeProjection}
import org.apache.spark.sql.catalyst.expressions.aggregate.{AggregateExpression, DeclarativeAggregate, Final}
import org.apache.spark.sql.catalyst.plans.physical.{ClusteredDistribution, Distribution, Partitioning}
import org.apache.spark.sql.execution.{SparkPlan, UnaryExecNode}
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}

/**
 * Merges the partial aggregates that its child gives, and gives each group once: its keys, and then
 * `results`. Those are the values of final calls, or else their buffers.
 */
final case class NativeMergeExec(
    keys: Seq[Attribute],
    calls: Seq[AggregateExpression],
    results: Seq[Attribute],
    native: proto.Aggregation,
    terms: FeedTerms,
    child: SparkPlan)
    extends UnaryExecNode
    with FeedExec {
  override def nodeName: String = "IcekeelFinalAggregate"
  override def output: Seq[Attribute] = keys ++ results
  override def outputPartitioning: Partitioning = child.outputPartitioning
  override def requiredChildDistribution: Seq[Distribution] = Seq(ClusteredDistribution(keys))
  override protected def stringArgs: Iterator[Any] = Iterator(keys, calls)

  /** The calls still name the columns that the partial aggregate read. */
  override def producedAttributes: AttributeSet = AttributeSet(calls ++ results) -- child.outputSet

  /** If so, it gives rows and no batches. */
  def isFinal: Boolean = calls.exists(_.mode == Final)

  override lazy val metrics: Map[String, SQLMetric] = Map(
    "numOutputRows" -> SQLMetrics.createMetric(sparkContext, "number of output rows"),
    "spillSize" -> SQLMetrics.createSizeMetric(sparkContext, "spill size"),
    "tasksPastCap" -> FedStage.pastCapMetric(sparkContext)
  )

  override protected def doExecute(): RDD[InternalRow] = {
    val functions = calls.map(_.aggregateFunction.asInstanceOf[DeclarativeAggregate])
    val partials = new Partials(keys, functions)
    val (merge, columns) =
      (new TaskMerge(partials, native, terms, metrics), child.output.map(_.dataType).toArray)
    val merged: RDD[InternalRow] = MappedRDD(child.execute())(rows => new BatchedRows(merge(rows), columns))
    if (!isFinal) merged
    else {
      // Not in a projection above, whose generated code would put off an overflow's error.
      val values = keys ++ functions.map(_.evaluateExpression)
      val buffers = keys ++ functions.flatMap(_.aggBufferAttributes)
      MappedRDD(merged)(_.map(UnsafeProjection.create(values, buffers)))
    }
  }

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan = copy(child = newChild)
}
