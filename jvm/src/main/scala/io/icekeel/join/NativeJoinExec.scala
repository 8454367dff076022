package io.icekeel.join

import io.icekeel.exchange.SectionedRDD
import io.icekeel.feed.{BatchedRows, FedStage, FeedExec, FeedTerms}
import io.icekeel.spark.{MappedRDD, SparkInternals}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression, SortOrder}
import org.apache.spark.sql.catalyst.optimizer.{BuildLeft, BuildSide}
import org.apache.spark.sql.catalyst.plans.JoinType
import org.apache.spark.sql.catalyst.plans.physical.{Distribution, Partitioning}
import org.apache.spark.sql.execution.{BinaryExecNode, SparkPlan}
import org.apache.spark.sql.execution.joins.{BroadcastHashJoinExec, ShuffledHashJoinExec}
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}

/** Where a join's build side comes from. */
sealed trait JoinForm

object JoinForm {
  final case class Broadcast(isNullAware: Boolean) extends JoinForm {
    override def toString: String = if (isNullAware) "broadcast, null-aware" else "broadcast"
  }

  /** `isSkewed` says that AQE has split some partitions, so that a key may be in several tasks. */
  final case class Shuffled(isSkewed: Boolean) extends JoinForm {
    override def toString: String = if (isSkewed) "shuffled, skew=true" else "shuffled"
  }
}

/** A hash join. `output` is those of its columns that are read above it. */
final case class NativeJoinExec(
    leftKeys: Seq[Expression],
    rightKeys: Seq[Expression],
    joinType: JoinType,
    condition: Option[Expression],
    buildSide: BuildSide,
    form: JoinForm,
    output: Seq[Attribute],
    terms: FeedTerms,
    left: SparkPlan,
    right: SparkPlan)
    extends BinaryExecNode
    with FeedExec {
  override def nodeName: String = "IcekeelJoin"

  override protected def stringArgs: Iterator[Any] =
    Iterator(leftKeys, rightKeys, joinType, form, buildSide, condition)

  /**
   * Takes something of the left and the right side, and gives the build side's first, or the other way round.
   */
  def buildFirst[T](one: T, other: T): (T, T) = if (buildSide == BuildLeft) (one, other) else (other, one)

  /** Its rows must lie, and come to lie, as those of this one. */
  @transient private lazy val likeSparks: SparkPlan = form match {
    case JoinForm.Broadcast(isNullAware) =>
      BroadcastHashJoinExec(leftKeys, rightKeys, joinType, buildSide, condition, left, right, isNullAware)
    case JoinForm.Shuffled(isSkewed) =>
      ShuffledHashJoinExec(leftKeys, rightKeys, joinType, buildSide, condition, left, right, isSkewed)
  }

  override def requiredChildDistribution: Seq[Distribution] = likeSparks.requiredChildDistribution

  override def outputPartitioning: Partitioning = likeSparks.outputPartitioning

  /** A join that spills loses the order of its probe side. */
  override def outputOrdering: Seq[SortOrder] =
    if (form.isInstanceOf[JoinForm.Broadcast]) likeSparks.outputOrdering else Nil

  override lazy val metrics: Map[String, SQLMetric] = Map(
    "numOutputRows" -> SQLMetrics.createMetric(sparkContext, "number of output rows"),
    "buildRows" -> SQLMetrics.createMetric(sparkContext, "rows put in hash tables"),
    "spillSize" -> SQLMetrics.createSizeMetric(sparkContext, "spill size"),
    "tasksPastCap" -> FedStage.pastCapMetric(sparkContext)
  )

  override protected def doExecute(): RDD[InternalRow] = {
    val work = JoinWork.of(this).fold(why => throw new IllegalStateException(why), identity)
    val ((build, probe), columns) = (buildFirst(left, right), types)
    val inSpark = new JoinInSpark(this, work)
    form match {
      case JoinForm.Broadcast(isNullAware) =>
        val relation = build.executeBroadcast[AnyRef]()
        val join = SparkInternals.inSessionOf(
          this,
          () =>
            new BroadcastJoin(
              work,
              relation,
              inSpark.broadcast(sparkContext, relation, isNullAware),
              terms,
              metrics))
        MappedRDD(probe.execute())(rows => new BatchedRows(join(rows), columns))
      case _ =>
        val join = SparkInternals.inSessionOf(
          this,
          () => new ShuffledJoin(work, inSpark.merging(sparkContext), terms, metrics))
        val (builds, probes) = SectionedRDD.inStep(build, probe)
        builds.zipPartitions(probes) { (buildSections, probeSections) =>
          new BatchedRows(
            buildSections.zip(probeSections).flatMap(sides => join(sides._1, sides._2)),
            columns)
        }
    }
  }

  override protected def withNewChildrenInternal(newLeft: SparkPlan, newRight: SparkPlan): SparkPlan =
    copy(left = newLeft, right = newRight)
}
