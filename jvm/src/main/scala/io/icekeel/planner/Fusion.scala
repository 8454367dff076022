package io.icekeel.planner

import scala.collection.compat._

import io.icekeel.functions.Conjuncts
import io.icekeel.pipeline.{AggregateStage, FilterStage, GeneratedCode, ProjectStage}
import org.apache.spark.sql.catalyst.expressions.{Left => _, Right => _, _}
import org.apache.spark.sql.catalyst.expressions.aggregate.{AggregateFunction, Partial}
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.aggregate.{BaseAggregateExec, HashAggregateExec, SortAggregateExec}

/** Turns the operators above a native scan into stages of its pipeline. */
private object Fusion extends AliasHelper {

  /** Past this, fetching ahead pays. */
  private val MaxLimitRows: Int = 100000

  private val KeepsGrouping: String = "the scan's grouping or order may spare a shuffle or a sort"

  /** What takes the place of `operator`, whose children have had their turn. */
  def offer(operator: SparkPlan): SparkPlan = operator match {
    case FilterExec(condition, NativeScanExec(source)) =>
      unlessKept(operator, source, "filter")(Right(filter(condition, source)))
    case partial: BaseAggregateExec if partial.requiredChildDistributionExpressions.isEmpty =>
      val (projection, rows) = projected(unsorted(partial))
      NativeScanExec
        .unapply(rows)
        .fold(operator)(source =>
          unlessKept(operator, source, "aggregate")(aggregate(partial, projection, source)))
    case limit: CollectLimitExec => limited(limit)
    case limit: LocalLimitExec => limited(limit)
    case _ => operator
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
    val Conjuncts(pushed, kept, skipsPages) = Conjuncts.of(condition, columns)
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
      kept.map(_._1).reduceOption(And).fold(scan)(FilterExec(_, scan))
    }
  }

  /**
   * A scan that gives `columns`. Elsewhere than under a native write, Spark's generated code does as well.
   */
  def project(columns: Seq[NamedExpression], source: NativeScanExec): Either[String, SparkPlan] = for {
    _ <- source.scan.refusal.toLeft(())
    _ <- Either.cond(
      source.exec.keyGroupedPartitioning.isEmpty && source.exec.ordering.isEmpty,
      (),
      KeepsGrouping)
    stage <- ProjectStage.of(source.exec.output, columns)
  } yield source.withWork(source.scan.work.copy(stages = source.scan.work.stages :+ stage), stage.output)

  /** The sort only brings a group's rows together, and a shuffle follows. */
  private def unsorted(partial: BaseAggregateExec): SparkPlan = (partial, partial.child) match {
    case (_: SortAggregateExec, SortExec(order, false, rows, _))
        if order.corresponds(partial.requiredChildOrdering.head)(_.semanticEquals(_)) =>
      rows
    case (_, child) => child
  }

  private def projected(plan: SparkPlan): (Seq[NamedExpression], SparkPlan) = plan match {
    case ProjectExec(columns, child) => (columns, child)
    case _ => (Nil, plan)
  }

  /** A scan that gives what `partial` would make of the projection of `source`. */
  private def aggregate(
      partial: BaseAggregateExec,
      projection: Seq[NamedExpression],
      source: NativeScanExec): Either[String, SparkPlan] = {
    val aliases = getAliasMap(projection)
    val keys = partial.groupingExpressions.map(replaceAlias(_, aliases))
    val functions = partial.aggregateExpressions.map(call =>
      replaceAlias(call.aggregateFunction, aliases).asInstanceOf[AggregateFunction])
    // A filter gathers only the columns that are read after it.
    val wanted = AttributeSet(keys ++ functions)
    val earlier = source.scan.work.stages.dropRight(1) ++ source.scan.work.stages.lastOption.map {
      case filter: FilterStage => filter.copy(output = filter.input.filter(wanted.contains))
      case other => other
    }
    val input = earlier.lastOption.fold(source.exec.output)(_.output)
    lazy val isGenerated = CollapseCodegenStages().apply(partial).isInstanceOf[WholeStageCodegenExec]
    for {
      stage <- AggregateStage.of(
        input,
        keys,
        functions,
        partial.output,
        DecimalOverflow.isFinal(partial, isGenerated))
      _ <- obstacle(partial, source).toLeft(())
      stages = earlier :+ stage
      wholeStage = Option.when(partial.isInstanceOf[HashAggregateExec] && isGenerated)(
        GeneratedCode.plan(stages))
    } yield source.withWork(source.scan.work.copy(stages = stages, wholeStage = wholeStage), partial.output)
  }

  private def obstacle(partial: BaseAggregateExec, source: NativeScanExec): Option[String] = {
    val buffers = partial.aggregateExpressions.flatMap(_.aggregateFunction.inputAggBufferAttributes)
    val givesBuffers = partial.aggregateExpressions.forall(_.mode == Partial) &&
      partial.output.map(_.exprId) == (partial.groupingExpressions ++ buffers).map(_.exprId)
    if (partial.aggregateExpressions.exists(_.filter.nonEmpty)) Some("a FILTER clause is not native")
    else if (source.exec.keyGroupedPartitioning.nonEmpty || source.exec.ordering.nonEmpty)
      Some(KeepsGrouping)
    else if (!givesBuffers)
      Some("only the first, partial step of an aggregate is native")
    else None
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
