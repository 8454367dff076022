package io.icekeel.planner

import io.icekeel.functions.Aggregates
import io.icekeel.functions.Expressions.allOf
import io.icekeel.merge.NativeMergeExec
import io.icekeel.pipeline.{Accumulation, AggregateStage}
import io.icekeel.sort.NativeSortExec
import org.apache.spark.sql.catalyst.expressions.aggregate.Final
import org.apache.spark.sql.execution.{ProjectExec, SortExec, SparkPlan, UnionExec}
import org.apache.spark.sql.execution.aggregate.{BaseAggregateExec, HashAggregateExec, SortAggregateExec}
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec

/**
 * Makes native the shuffle above scans that aggregate by some keys, and the aggregate that merges their
 * groups.
 */
private object Merging {

  /** What takes the aggregate's place. */
  def fused(last: BaseAggregateExec): SparkPlan = (last, last.child) match {
    case _ if last.groupingExpressions.isEmpty => last
    case (_: HashAggregateExec, exchange: ShuffleExchangeExec) => over(last, exchange, None)
    case (_: SortAggregateExec, sort @ SortExec(_, false, exchange: ShuffleExchangeExec, _)) =>
      over(last, exchange, Some(sort))
    case _ => last
  }

  private def aggregatingScans(plan: SparkPlan): Seq[NativeScanExec] = {
    val branches = if (plan.isInstanceOf[UnionExec]) plan.children else Seq(plan)
    val scans = branches
      .flatMap(NativeScanExec.unapply)
      .filter(_.scan.work.stages.exists(_.isInstanceOf[AggregateStage]))
    if (scans.size == branches.size) scans else Nil
  }

  private def over(
      last: BaseAggregateExec,
      exchange: ShuffleExchangeExec,
      sort: Option[SortExec]): SparkPlan =
    aggregatingScans(exchange.child).headOption.fold[SparkPlan](last) { source =>
      val attempt = merged(last, exchange, sort, source)
      attempt.left.foreach(source.scan.outcome.noteKept("final aggregate", _))
      attempt.fold(_ => last, InPlaceOf(last)(_))
    }

  private def merged(
      last: BaseAggregateExec,
      exchange: ShuffleExchangeExec,
      sort: Option[SortExec],
      source: NativeScanExec): Either[String, SparkPlan] = {
    val (keys, calls) = (last.groupingExpressions.map(_.toAttribute), last.aggregateExpressions)
    val buffers = calls.flatMap(_.aggregateFunction.inputAggBufferAttributes)
    val (partials, terms) = (keys ++ buffers, source.scan.feedTerms)
    for {
      _ <- Either.cond(
        exchange.output.map(_.exprId) == partials.map(_.exprId),
        (),
        "its input is not just keys and buffers")
      wanted <- allOf(calls.map(call => Aggregates.merged(call.aggregateFunction)))
      accumulation <- Accumulation.of(partials, keys, wanted.flatten, partials, DecimalOverflow.isFinal(last))
      shuffled <- new Feeding(source.scan.outcome, terms).native(exchange, isMerged = true)
    } yield {
      val results = if (calls.exists(_.mode == Final)) last.aggregateAttributes else buffers
      val merge =
        NativeMergeExec(keys, calls, results, accumulation.native, terms, InPlaceOf(exchange)(shuffled))
      // The operators above may rely on the order of an aggregate that sorts.
      val groups =
        sort.fold[SparkPlan](merge)(by => NativeSortExec(by.sortOrder, global = false, None, terms, merge))
      if (last.resultExpressions == groups.output) groups else ProjectExec(last.resultExpressions, groups)
    }
  }
}
