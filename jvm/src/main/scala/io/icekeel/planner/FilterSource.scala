package io.icekeel.planner

import scala.collection.mutable

import io.icekeel.Settings
import io.icekeel.join.KeySource
import io.icekeel.read.WrappedScan
import org.apache.spark.sql.catalyst.expressions.BindReferences
import org.apache.spark.sql.catalyst.expressions.aggregate.{Collect, First, Last, MaxMinBy}
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.adaptive.QueryStageExec
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanExecBase
import org.apache.spark.sql.execution.exchange.{BroadcastExchangeLike, Exchange}
import org.apache.spark.sql.execution.window.WindowExecBase

/** An exchange, or AQE's stage of one, whose rows have every key that one side of a join has. */
private final class FilterSource(val exchange: SparkPlan, val trail: KeyTrail) {
  private val sources: mutable.Map[Seq[Int], KeySource] = mutable.LinkedHashMap.empty

  lazy val estimate: Estimate = Estimate.of(exchange)

  def isBroadcast: Boolean = AdaptivePlans.top(exchange).isInstanceOf[BroadcastExchangeLike]

  def isDone: Boolean =
    Some(exchange).collect { case stage: QueryStageExec => stage }.exists(_.isMaterialized)

  /** Scans that are filtered by the same keys share one. */
  def keysAt(places: Seq[Int]): KeySource = sources.getOrElseUpdate(
    places, {
      val keys = trail.only(places).values.map(BindReferences.bindReference(_, exchange.output))
      val timeout = Settings.RuntimeFilterTimeout.get(exchange.conf)
      val source = new KeySource(keys, (exchange.canonicalized, keys.map(_.canonicalized)), timeout)
      if (isDone) source.readFrom(exchange)
      source
    }
  )

  def used: Seq[KeySource] = sources.values.toList

  /**
   * Whether a filter is likely to spare a scan of so many rows more than it costs.
   *
   * @param isRival
   *   whether the scan's side of the join has filters of its own, and so may end up as small as this one
   */
  def paysFor(rows: Double, isShuffled: Boolean, isRival: Boolean): Boolean = {
    import FilterSource._
    val isCheap = isShuffled || estimate.rows <= FewKeys
    val ratio =
      if (!estimate.isFiltered) (if (isCheap) UnfilteredRatio else UnshuffledRatio)
      else if (isDone || isRival) FilteredRatio
      else AwaitedRatio
    val isCounted = isDone || !estimate.isFiltered
    estimate.rows * ratio <= rows && !(isCounted && estimate.rows > KeySource.MostKeys)
  }
}

private object FilterSource {

  /** A whole table mostly has every key that is looked for, unless it is far smaller. */
  private val UnfilteredRatio: Double = 16

  /** With no shuffle to spare, reading many keys on the driver must buy more. */
  private val UnshuffledRatio: Double = 256
  private val FewKeys: Int = 4096

  private val FilteredRatio: Double = 2

  /** A side that is yet to be filtered may read more rows than the scan. */
  private val AwaitedRatio: Double = 0.1

  /** Without AQE only an exchange of the join itself is sure to stay as it is. */
  def of(side: SparkPlan, trail: KeyTrail, isAdaptive: Boolean): Option[FilterSource] = side match {
    case _ if trail.keys.isEmpty => None
    case _: Exchange => Some(new FilterSource(side, trail)).filter(_ => isRepeatable(side))
    case _: QueryStageExec if isAdaptive && AdaptivePlans.top(side).isInstanceOf[Exchange] =>
      Some(new FilterSource(side, trail)).filter(_ => isRepeatable(side))
    case _ if isAdaptive || side.isInstanceOf[SortExec] =>
      val found = side.children.zip(trail.inChildren(side)).flatMap { case (child, below) =>
        of(child, below, isAdaptive)
      }
      found.sortBy(-_.trail.keys.size).headOption
    case _ => None
  }

  /** Spark computes a shuffle's rows again if they are lost, and the filter would not have any new keys. */
  private def isRepeatable(exchange: SparkPlan): Boolean =
    AdaptivePlans
      .top(exchange)
      .isInstanceOf[BroadcastExchangeLike] || AdaptivePlans.operators(exchange).forall {
      case _: LimitExec | _: TakeOrderedAndProjectExec | _: SampleExec | _: WindowExecBase => false
      case scan: DataSourceV2ScanExecBase => scan.scan.isInstanceOf[WrappedScan]
      case _: FileSourceScanExec | _: LocalTableScanExec | _: RangeExec => true
      // Such as a database, or an RDD.
      case leaf if leaf.children.isEmpty => leaf.output.isEmpty
      case operator => operator.expressions.forall(_.deterministic) && !dependsOnOrder(operator)
    }

  /** A shuffle's rows come in no fixed order. */
  private def dependsOnOrder(operator: SparkPlan): Boolean = operator.expressions.exists(_.exists {
    case _: First | _: Last | _: MaxMinBy | _: Collect[_] => true
    case _ => false
  })
}
