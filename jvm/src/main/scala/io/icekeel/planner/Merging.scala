package io.icekeel.planner

import io.icekeel.exchange.NativeExchangeExec
import io.icekeel.functions.Aggregates
import io.icekeel.functions.Expressions.allOf
import io.icekeel.merge.NativeMergeExec
import io.icekeel.pipeline.Accumulation
import io.icekeel.read.IcekeelScan
import io.icekeel.sort.NativeSortExec
import org.apache.spark.sql.catalyst.expressions.aggregate.Final
import org.apache.spark.sql.execution.{ProjectExec, SortExec, SparkPlan, UnionExec}
import org.apache.spark.sql.execution.aggregate.{BaseAggregateExec, HashAggregateExec, SortAggregateExec}
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec

/**
 * Makes native the aggregate that merges the groups of native scans or joins by their keys, and any shuffle
 * in between.
 */
private object Merging {

  /** What takes the aggregate's place. */
  def fused(last: BaseAggregateExec): SparkPlan = (last, last.child) match {
    case _ if last.groupingExpressions.isEmpty => last
    case (_: HashAggregateExec, partials) => over(last, partials, None)
    case (_: SortAggregateExec, sort @ SortExec(_, false, partials, _)) => over(last, partials, Some(sort))
    case _ => last
  }

  private def isAggregated(partials: SparkPlan): Boolean = partials match {
    case exchange: ShuffleExchangeExec =>
      val branches =
        if (exchange.child.isInstanceOf[UnionExec]) exchange.child.children else exchange.children
      branches.forall(NativeScanExec.unapply(_).exists(_.aggregates))
    case Joined(source) => source.aggregates
    case _ =>
      Some(AdaptivePlans.top(partials))
        .collect { case exchange: NativeExchangeExec => exchange }
        .exists(_.isMerged)
  }

  private def over(last: BaseAggregateExec, partials: SparkPlan, sort: Option[SortExec]): SparkPlan =
    if (!isAggregated(partials)) last
    else {
      val scan = NativeScanExec.allUnder(partials).next()
      val attempt = merged(last, partials, sort, scan)
      attempt.left.foreach(scan.outcome.noteKept("final aggregate", _))
      attempt.fold(_ => last, InPlaceOf(last)(_))
    }

  private def merged(
      last: BaseAggregateExec,
      input: SparkPlan,
      sort: Option[SortExec],
      scan: IcekeelScan): Either[String, SparkPlan] = {
    val (keys, calls) = (last.groupingExpressions.map(_.toAttribute), last.aggregateExpressions)
    val buffers = calls.flatMap(_.aggregateFunction.inputAggBufferAttributes)
    val (partials, terms) = (keys ++ buffers, scan.feedTerms)
    for {
      _ <- Either.cond(
        input.output.map(_.exprId) == partials.map(_.exprId),
        (),
        "its input is not just keys and buffers")
      wanted <- allOf(calls.map(call => Aggregates.merged(call.aggregateFunction)))
      accumulation <- Accumulation.of(partials, keys, wanted.flatten, partials, DecimalOverflow.isFinal(last))
      shuffled <- input match {
        case exchange: ShuffleExchangeExec =>
          new Feeding(scan.outcome, terms).native(exchange, isMerged = true).map(InPlaceOf(exchange)(_))
        case native => Feeding.disabled(last.conf).toLeft(native)
      }
    } yield {
      val results = if (calls.exists(_.mode == Final)) last.aggregateAttributes else buffers
      val merge =
        NativeMergeExec(keys, calls, results, accumulation.native, terms, shuffled)
      // The operators above may rely on the order of an aggregate that sorts.
      val groups =
        sort.fold[SparkPlan](merge)(by => NativeSortExec(by.sortOrder, global = false, None, terms, merge))
      if (last.resultExpressions == groups.output) groups else ProjectExec(last.resultExpressions, groups)
    }
  }
}
