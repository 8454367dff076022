package io.icekeel.planner

import io.icekeel.functions.{Conjuncts, Functions}
import io.icekeel.pipeline.FilterStage
import io.icekeel.read.TopRows
import io.icekeel.rowlevel.PositionsExec
import org.apache.spark.sql.catalyst.expressions.{Left => _, Right => _, _}
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec

/** Turns the operators above a native scan or join into stages. */
private object Fusion {

  /** Past this, fetching ahead pays. */
  private val MaxLimitRows: Int = 100000

  /** What takes the place of `operator`, whose children have had their turn. */
  def offer(operator: SparkPlan): SparkPlan = operator match {
    case FilterExec(condition, NativeScanExec(source)) =>
      unlessKept(operator, source, "filter")(Right(filter(condition, source)))
    case above @ FilterExec(_, Joined(source)) =>
      val attempt = source.filtered(above)
      attempt.left.foreach(source.outcome.noteKept("filter", _))
      attempt.fold(_ => operator, InPlaceOf.only(operator)(_))
    case above @ ProjectExec(_, Joined(_)) => Joined.picked(above)
    case exchange: ShuffleExchangeExec if exchange.outputPartitioning.isInstanceOf[HashPartitioning] =>
      Joined.under(exchange.child).fold(operator) { source =>
        new Feeding(source.outcome, source.scan.feedTerms).shuffled(exchange, isMerged = source.aggregates)
      }
    case partial: BaseAggregateExec if partial.requiredChildDistributionExpressions.isEmpty =>
      new Aggregating(partial).fused
    case PositionsExec(_, _, _, project @ ProjectExec(_, NativeScanExec(source))) =>
      operator.withNewChildren(Seq(new Feeding(source.outcome, source.scan.feedTerms).convert(project)))
    case last: BaseAggregateExec => Merging.fused(last)
    case top: TakeOrderedAndProjectExec => ranked(top)
    case limit: CollectLimitExec => limited(limit)
    case limit: LocalLimitExec => limited(limit)
    case _ => GroupLimiting.fused(operator)
  }

  private def unlessKept(operator: SparkPlan, source: NativeScanExec, what: String)(
      fused: => Either[String, SparkPlan]): SparkPlan =
    source.scan.refusal.toLeft(()).flatMap(_ => fused) match {
      case Right(plan) => InPlaceOf(operator)(plan)
      case Left(why) =>
        source.scan.outcome.noteKept(what, why)
        operator
    }

  private def filter(condition: Expression, source: NativeScanExec): SparkPlan = {
    val (columns, work) = (source.exec.output, source.scan.work)
    val subqueries = new Subqueries(condition, source.exec)
    val Conjuncts(pushed, kept, skipsPages) = Conjuncts.of(subqueries.condition, columns)
    for ((_, why) <- kept) source.scan.outcome.noteKept("filter", why)
    // Iceberg's filter comes from the one that lies next to the scan.
    val skipping = if (work.stages.isEmpty) work.copy(skipsPages = skipsPages) else work
    if (pushed.isEmpty) FilterExec(condition, source.withWork(skipping))
    else {
      val (conjuncts, native) = pushed.unzip
      val stage = FilterStage(columns, conjuncts, native, columns)
      // Spark has planned by which columns its filter leaves without nulls.
      val output = FilterExec(conjuncts.reduce(And), source.exec).output
      val scan = source.withWork(skipping.copy(stages = work.stages :+ stage, wholeStage = None), output)
      val awaiting = subqueries.awaitedBy(scan, conjuncts)
      kept.map(part => subqueries.restored(part._1)).reduceOption(And).fold(awaiting)(FilterExec(_, awaiting))
    }
  }

  /**
   * A scan that gives `columns`. Elsewhere than under a native write, Spark's generated code does as well.
   */
  def project(columns: Seq[NamedExpression], source: NativeScanExec): Either[String, SparkPlan] = for {
    _ <- source.scan.refusal.orElse(source.keptLayout).toLeft(())
    steps <- Steps.project(source.exec.output, columns)
  } yield {
    steps.note(source.scan.outcome)
    source.withWork(
      source.scan.work.copy(stages = source.scan.work.stages ++ steps.stages),
      columns.map(_.toAttribute))
  }

  /** Spark still picks the first rows. The scan leaves out those that cannot be among them. */
  private def ranked(top: TakeOrderedAndProjectExec): SparkPlan = {
    val (projection, rows) = top.child match {
      case ProjectExec(columns, child) => (columns, child)
      case other => (Nil, other)
    }
    NativeScanExec.unapply(rows).fold[SparkPlan](top) { source =>
      val work = source.scan.work
      val filters = work.stages.collect { case filter: FilterStage => filter.conjuncts }
      val hidesError = (projection ++ filters.flatten).exists(Functions.isOrderSensitive)
      unlessKept(top, source, "top-n")(for {
        _ <- Either.cond(work.stages.size == filters.size.min(1), (), "its scan does more than filter")
        _ <- Either.cond(!hidesError, (), "a row that it would leave out can raise an error")
        _ <- Either.cond(!source.exec.output.exists(_.name == "_deleted"), (), "it gives deleted rows too")
        inlined = Inlined(projection)
        order = top.sortOrder.map(key => SortOrder(inlined(key.child), key.direction, key.nullOrdering, Nil))
        native <- TopRows.of(order, top.limit, source.exec.output)
      } yield {
        val scan = source.withWork(work.copy(top = Some(native)))
        top.withNewChildren(Seq(if (rows eq top.child) scan else top.child.withNewChildren(Seq(scan))))
      })
    }
  }

  /** Spark still counts the rows. The scan is only told not to run far ahead. */
  private def limited(limit: LimitExec): SparkPlan = {
    def tell(plan: SparkPlan): SparkPlan = plan match {
      case project: ProjectExec => project.withNewChildren(Seq(tell(project.child)))
      case NativeScanExec(source) if source.scan.refusal.isEmpty =>
        source.withWork(source.scan.work.copy(limit = Some(limit.limit)))
      case _ => plan
    }
    if (limit.limit >= 0 && limit.limit <= MaxLimitRows) limit.withNewChildren(Seq(tell(limit.child)))
    else limit
  }
}
