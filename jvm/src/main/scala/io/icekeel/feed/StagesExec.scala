package io.icekeel.feed

import io.icekeel.pipeline.{AggregateStage, GeneratedCode, Stage}
import io.icekeel.spark.MappedRDD
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeSet, NamedExpression, SortOrder}
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}

/** `wholeStage` is Spark's operators for all of `stages`, where it would have generated code for them. */
final class FedWork(val stages: Seq[Stage], @transient val wholeStage: Option[WholeStageCodegenExec])
    extends Serializable {
  def aggregates: Boolean = stages.exists(_.isInstanceOf[AggregateStage])

  /** Spark reuses an exchange whose plan is equal, whatever ids it has given the columns. */
  override def equals(other: Any): Boolean = other match {
    case other: FedWork => stages.map(_.identity) == other.stages.map(_.identity)
    case _ => false
  }

  override def hashCode(): Int = stages.size
}

/**
 * Filters, computes or aggregates the batches of a join.
 *
 * @param outputExpressions
 *   those of its columns whose values follow from a row of the child, as expressions over that
 */
final case class StagesExec(
    work: FedWork,
    output: Seq[Attribute],
    override val outputExpressions: Seq[NamedExpression],
    terms: FeedTerms,
    child: SparkPlan)
    extends PartitioningPreservingUnaryExecNode
    with OrderPreservingUnaryExecNode
    with FeedExec {
  override def nodeName: String = "IcekeelStages"

  override protected def stringArgs: Iterator[Any] = work.stages.iterator.map(_.describe)

  override def producedAttributes: AttributeSet =
    AttributeSet(output ++ outputExpressions.map(_.toAttribute)) -- child.outputSet

  override protected def orderingExpressions: Seq[SortOrder] =
    if (work.aggregates) Nil else child.outputOrdering

  override lazy val metrics: Map[String, SQLMetric] = Map(
    "numOutputRows" -> SQLMetrics.createMetric(sparkContext, "number of output rows"),
    "tasksPastCap" -> FedStage.pastCapMetric(sparkContext))

  override protected def doExecute(): RDD[InternalRow] = {
    val stages =
      new TaskStages(work.stages, work.wholeStage.map(GeneratedCode.of), terms, metrics("tasksPastCap"))
    val (rowsGiven, columns) = (metrics("numOutputRows"), types)
    MappedRDD(child.execute())(rows => new BatchedRows(BatchedRows.counted(stages(rows), rowsGiven), columns))
  }

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan = copy(child = newChild)
}
