package io.icekeel.rowlevel

import io.icekeel.feed.{BatchedRows, FeedExec}
import io.icekeel.read.ScanMetrics
import io.icekeel.spark.MappedRDD
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeSet}
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, UnaryNode}
import org.apache.spark.sql.execution.{SparkPlan, UnaryExecNode}
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}

/** AQE plans a write's query anew from its logical plan, so a rewrite needs a place in that. */
final case class Rewrite(@transient job: RewriteJob, output: Seq[Attribute], child: LogicalPlan)
    extends UnaryNode {
  override def producedAttributes: AttributeSet = outputSet

  override protected def stringArgs: Iterator[Any] = Iterator(output)

  override protected def withNewChildInternal(newChild: LogicalPlan): LogicalPlan = copy(child = newChild)
}

/** Takes [[Change]]s, and gives the rows of the files that replace those that they touch. */
final case class RewriteExec(@transient job: RewriteJob, output: Seq[Attribute], child: SparkPlan)
    extends UnaryExecNode
    with FeedExec {
  override def nodeName: String = "IcekeelRewrite"

  override def producedAttributes: AttributeSet = outputSet

  override protected def stringArgs: Iterator[Any] =
    Iterator[Any](job.copying.scan.outcome) ++ job.copying.assignments.map(_.describe)

  override lazy val metrics: Map[String, SQLMetric] = ChangeShuffle.metrics(sparkContext) ++
    ScanMetrics.declared.map(metric => (metric.name, SQLMetrics.createV2CustomMetric(sparkContext, metric))) +
    (BinRewrite.FilesPatched -> SQLMetrics.createMetric(sparkContext, "files written with copied chunks"))

  override protected def doExecute(): RDD[InternalRow] = {
    val (run, columns) = (new RewriteRun(job, child, output, sparkContext, metrics), types)
    job.run = Some(run)
    job.copying.scan.outcome.noteRun()
    MappedRDD(run.rows)(new BatchedRows(_, columns))
  }

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan = copy(child = newChild)
}
