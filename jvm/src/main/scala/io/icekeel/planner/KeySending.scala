package io.icekeel.planner

import scala.collection.mutable

import io.icekeel.Settings
import io.icekeel.join.{KeySource, KeySourceExec, Postponement, RuntimeFilter}
import io.icekeel.report.Outcome
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeMap}
import org.apache.spark.sql.catalyst.optimizer.BuildLeft
import org.apache.spark.sql.catalyst.plans.{InnerLike, LeftExistence, LeftOuter, LeftSemi, RightOuter}
import org.apache.spark.sql.catalyst.plans.physical.{HashPartitioning, RangePartitioning}
import org.apache.spark.sql.execution.{SparkPlan, UnionExec}
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec
import org.apache.spark.sql.execution.joins.{BaseJoinExec, BroadcastHashJoinExec}

/**
 * Gives the native scans of a plan runtime filters from the joins above them. Under AQE a scan gets a filter
 * once the other side has run, and is postponed until then.
 */
private final class KeySending(plan: SparkPlan, isAdaptive: Boolean) {
  private val waiting: mutable.Map[Outcome, Postponement] = mutable.Map.empty

  private lazy val shuffles: Seq[SparkPlan] = plan.collect { case exchange: ShuffleExchangeExec => exchange }

  lazy val filtered: SparkPlan =
    if (Joining.isNearNativeScan(plan) && Settings.RuntimeFilterEnabled.get(plan.conf)) visit(plan) else plan

  /** The scans of `filtered` whose stages must wait, by their outcomes. */
  def postponed: Map[Outcome, Postponement] = waiting.toMap

  private def visit(operator: SparkPlan): SparkPlan = operator match {
    case join: BaseJoinExec if Joining.isStreaming(join) => join.mapChildren(visit)
    // Dynamic pruning shares the broadcast only while that is equal to a plan of its own.
    case join: BroadcastHashJoinExec if Joining.prunesPartitions(join) =>
      val sent = sending(join)
      val build = sent.children(if (join.buildSide == BuildLeft) 0 else 1)
      sent.mapChildren(child => if (child eq build) child else visit(child))
    case join: BaseJoinExec if Joining.isByKeys(join) => sending(join).mapChildren(visit)
    case _ => operator.mapChildren(visit)
  }

  /** The places of the sides whose rows do not count unless they match. */
  private def targetsOf(join: BaseJoinExec): Seq[Int] = {
    val sound = join.joinType match {
      case _: InnerLike | LeftSemi => Seq(0, 1)
      case LeftOuter | LeftExistence(_) => Seq(1)
      case RightOuter => Seq(0)
      case _ => Nil
    }
    join match {
      case broadcast: BroadcastHashJoinExec =>
        sound.filter(_ == (if (broadcast.buildSide == BuildLeft) 1 else 0))
      case _ => sound
    }
  }

  private def sending(join: BaseJoinExec): SparkPlan = {
    val trails = Seq(KeyTrail.of(join.leftKeys, join.left), KeyTrail.of(join.rightKeys, join.right))
    val usable = trails.head.places.intersect(trails.last.places)
    val sources = for {
      target <- targetsOf(join)
      source <- FilterSource.of(join.children(1 - target), trails(1 - target).only(usable), isAdaptive)
    } yield (target, source)
    // Only one side may wait for the other.
    val (done, later) = sources.partition(_._2.isDone)
    val chosen = done ++ later
      .sortBy { case (_, source) => (!source.estimate.isFiltered, source.estimate.rows.toLong) }
      .take(1)
    chosen.foldLeft[SparkPlan](join) { case (sent, (target, source)) =>
      val narrowed = push(
        sent.children(target),
        trails(target).only(source.trail.places),
        Way(source, isRival = !source.isBroadcast && Estimate.of(join.children(target)).isFiltered))
      val other = sent.children(1 - target)
      val shown = if (isAdaptive || source.used.isEmpty) other else showing(other, source)
      sent.withNewChildren(if (target == 0) Seq(narrowed, shown) else Seq(shown, narrowed))
    }
  }

  private def showing(side: SparkPlan, source: FilterSource): SparkPlan =
    if (side eq source.exchange) KeySourceExec(new KeySourceExec.Sources(source.used), side)
    else side.mapChildren(showing(_, source))

  /** What lies between a join and the operator that its keys have reached. */
  private case class Way(
      source: FilterSource,
      isRival: Boolean,
      hasShuffle: Boolean = false,
      hasAggregate: Boolean = false)

  private def push(operator: SparkPlan, trail: KeyTrail, way: Way): SparkPlan = operator match {
    case _ if trail.keys.isEmpty => operator
    case NativeScanExec(scan) => attached(scan, trail, way)
    case exchange: ShuffleExchangeExec if isByValues(exchange) && !isReused(exchange) =>
      exchange.mapChildren(push(_, trail, way.copy(hasShuffle = true)))
    // A branch that took no filter would leave an aggregate with part of a group.
    case union: UnionExec if !way.hasAggregate =>
      union.mapChildren { branch =>
        val renamed = AttributeMap(union.output.zip(branch.output))
        val keys = trail.keys.map { case (place, key) =>
          (place, key.transformUp { case column: Attribute => renamed(column) })
        }
        push(branch, KeyTrail(keys), way)
      }
    case _ =>
      val further = way.copy(hasAggregate = way.hasAggregate || operator.isInstanceOf[BaseAggregateExec])
      operator.withNewChildren(operator.children.zip(trail.inChildren(operator)).map { case (child, below) =>
        push(child, below, further)
      })
  }

  private def isByValues(exchange: ShuffleExchangeExec): Boolean = exchange.outputPartitioning match {
    case hashed: HashPartitioning => hashed.deterministic
    case ranged: RangePartitioning => ranged.deterministic
    case _ => false
  }

  /** With a filter it would be computed twice. */
  private def isReused(exchange: SparkPlan): Boolean =
    shuffles.count(other => other.output.size == exchange.output.size && other.sameResult(exchange)) > 1

  private def attached(target: NativeScanExec, trail: KeyTrail, way: Way): SparkPlan = {
    val (work, source) = (target.scan.work, way.source)
    val postponement = Postponing.of(target.exec)
    if (source.isDone) postponement.foreach(_.end())
    val takesFilter = target.scan.refusal.isEmpty && work.stages.isEmpty
    if (!takesFilter || !source.paysFor(Estimate.of(target.exec).rows, way.hasShuffle, way.isRival))
      target.exec
    else if (source.isDone || !isAdaptive) {
      val filter = RuntimeFilter(target.output, trail.values, source.keysAt(trail.places), way.hasAggregate)
      target.withWork(work.copy(runtimeFilters = work.runtimeFilters :+ filter))
    } else {
      val isInTime = postponement.exists(_.waitedMillis < Settings.RuntimeFilterTimeout.get(plan.conf))
      if (way.hasShuffle && !isInTime) target.outcome.noteKept("runtime filter", KeySource.TooLate)
      else {
        target.outcome.awaited = (target.outcome.awaited :+ RuntimeFilter.describe(trail.values)).distinct
        if (way.hasShuffle) waiting ++= postponement.map((target.outcome, _))
      }
      target.exec
    }
  }
}
