package io.icekeel.planner

import scala.collection.compat._

import io.icekeel.Settings
import io.icekeel.exchange.NativeExchangeExec
import io.icekeel.feed.PickExec
import io.icekeel.functions.Expressions.allOf
import io.icekeel.functions.Functions
import io.icekeel.join.{JoinForm, JoinWork, KeySourceExec, NativeJoinExec}
import io.icekeel.merge.NativeMergeExec
import io.icekeel.read.IcekeelScan
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.catalyst.optimizer.{BuildLeft, BuildRight, BuildSide}
import org.apache.spark.sql.catalyst.plans.{LeftAnti, LeftExistence}
import org.apache.spark.sql.execution.{ProjectExec, SortExec, SparkPlan, SubqueryAdaptiveBroadcastExec}
import org.apache.spark.sql.execution.adaptive.ShuffleQueryStageExec
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec
import org.apache.spark.sql.execution.joins._

/** Puts a native join in place of one of Spark's joins by keys, and makes native what feeds it. */
private final class Joining(join: BaseJoinExec, scan: IcekeelScan) {
  private val feeding: Feeding = new Feeding(scan.outcome, scan.feedTerms, mayDropShuffles = false)

  private def native: Either[String, SparkPlan] = for {
    _ <- refusal.toLeft(())
    template = NativeJoinExec(
      join.leftKeys,
      join.rightKeys,
      join.joinType,
      join.condition,
      buildSide,
      form,
      join.output,
      scan.feedTerms,
      join.left,
      join.right)
    _ <- JoinWork.of(template)
    (build, probe) = template.buildFirst(unsorted(join.left), unsorted(join.right))
    inputs <-
      if (join.isInstanceOf[BroadcastHashJoinExec]) fed(probe).map(Seq(build, _))
      else allOf(Seq(build, probe).map(fed))
    // Spark's own code is faster where it makes the probe side's rows and does not have to sort them.
    _ <- Either.cond(
      inputs.drop(if (join.isInstanceOf[SortMergeJoinExec]) 0 else 1).exists(Joining.isColumnar),
      (),
      "its rows come from Spark's own operators")
    (left, right) = template.buildFirst(inputs.head, inputs.last)
  } yield JoinOrders.kept(join, InPlaceOf.only(join)(template.copy(left = left, right = right)))

  private def refusal: Option[String] = {
    val stopsEarly = LeftExistence.unapply(join.joinType).nonEmpty
    Settings
      .switchedOff(join.conf, Settings.JoinEnabled, Settings.PushdownEnabled)
      .orElse(Option.when(Joining.isStreaming(join))("a stream counts the rows that its scan gives"))
      .orElse(Option.when(stopsEarly && join.condition.exists(Functions.isOrderSensitive))(
        "its condition can raise an error for a row that Spark would not try"))
      .orElse(Option.when(putOff.exists(Functions.isOrderSensitive))(
        "Spark works out a column that can raise an error only for the rows that match"))
  }

  /** What Spark's generated code may not evaluate for every row of the probe side. */
  private def putOff: Seq[Expression] = join match {
    case hashed: HashJoin =>
      val projections =
        Iterator.iterate(Joining.probeOf(hashed))(_.children.head).takeWhile(_.isInstanceOf[ProjectExec])
      projections.flatMap(_.expressions).toList ++ join.leftKeys.filter(_ => join.joinType == LeftAnti)
    case _ => Nil
  }

  private def buildSide: BuildSide = join match {
    case hashed: BroadcastHashJoinExec => hashed.buildSide
    case _ if LeftExistence.unapply(join.joinType).nonEmpty => BuildRight
    case hashed: HashJoin => hashed.buildSide
    case _ => if (Estimate.of(join.left).bytes < Estimate.of(join.right).bytes) BuildLeft else BuildRight
  }

  private def form: JoinForm = join match {
    case broadcast: BroadcastHashJoinExec => JoinForm.Broadcast(broadcast.isNullAwareAntiJoin)
    case _ => JoinForm.Shuffled(Joining.isSkewed(join))
  }

  private def unsorted(input: SparkPlan): SparkPlan = input match {
    case sort: SortExec if !sort.global && join.isInstanceOf[SortMergeJoinExec] => sort.child
    case _ => input
  }

  private def fed(input: SparkPlan): Either[String, SparkPlan] = input match {
    case keys: KeySourceExec => fed(keys.child).map(child => keys.withNewChildren(Seq(child)))
    case exchange: ShuffleExchangeExec =>
      feeding.native(exchange, isMerged = false).map(InPlaceOf(exchange)(_))
    case _ => Right(feeding.convert(input))
  }
}

private object Joining {

  /** What takes the place of `join`, whose children have had their turn. */
  def fused(join: BaseJoinExec): SparkPlan =
    NativeScanExec.allUnder(join).find(_ => isByKeys(join)).fold[SparkPlan](join) { scan =>
      val attempt = new Joining(join, scan).native
      // Under AQE a join below may yet become native, and this one then has another turn.
      val below = join.children.flatMap(_.collect { case other: BaseJoinExec => other })
      if (!below.exists(isAwaitedByAqe)) attempt.left.foreach(scan.outcome.noteKept("join", _))
      attempt.getOrElse(join)
    }

  /** Whether the plan has both a join and a native scan. Any other is left exactly as it is. */
  def isNearNativeScan(plan: SparkPlan): Boolean =
    plan.exists(isByKeys) && NativeScanExec.allUnder(plan).hasNext

  def isStreaming(join: SparkPlan): Boolean = join.logicalLink.exists(_.isStreaming)

  def isByKeys(plan: SparkPlan): Boolean = plan.isInstanceOf[HashJoin] || plan.isInstanceOf[SortMergeJoinExec]

  /**
   * Whether one of AQE's rules looks for Spark's own class: to weigh a plan that splits skewed partitions, to
   * read a shuffle locally, or to prune partitions by a broadcast.
   */
  def isAwaitedByAqe(join: BaseJoinExec): Boolean = join match {
    case broadcast: BroadcastHashJoinExec =>
      probeOf(broadcast).isInstanceOf[ShuffleQueryStageExec] || prunesPartitions(broadcast)
    case _ => isSkewed(join)
  }

  def prunesPartitions(join: BroadcastHashJoinExec): Boolean =
    probeOf(join).exists(_.subqueries.exists(_.isInstanceOf[SubqueryAdaptiveBroadcastExec]))

  private def probeOf(join: HashJoin): SparkPlan = if (join.buildSide == BuildLeft) join.right else join.left

  private def isSkewed(join: BaseJoinExec): Boolean =
    Some(join).collect { case shuffled: ShuffledJoin => shuffled }.exists(_.isSkewJoin)

  /** Whether its rows come as batches all the way from a scan. */
  private def isColumnar(plan: SparkPlan): Boolean = AdaptivePlans.top(plan) match {
    case passing @ (_: NativeExchangeExec | _: KeySourceExec | _: PickExec) =>
      isColumnar(passing.children.head)
    case merge: NativeMergeExec => !merge.isFinal
    case other => Feeding.givesBatches(other)
  }
}
