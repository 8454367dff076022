package io.icekeel.planner

import scala.collection.compat._

import io.icekeel.functions.Aggregates
import io.icekeel.functions.Expressions.allOf
import io.icekeel.pipeline.{AggregateStage, ExpandStage, FilterStage, GeneratedCode}
import org.apache.spark.sql.catalyst.expressions.{Left => _, Right => _, _}
import org.apache.spark.sql.catalyst.expressions.aggregate.Partial
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.aggregate.{BaseAggregateExec, HashAggregateExec, SortAggregateExec}

/** Moves a partial aggregate into the native scans under it, through projections, an expansion and unions. */
private final class Aggregating(partial: BaseAggregateExec) {
  import Aggregating._

  private lazy val isGenerated: Boolean =
    CollapseCodegenStages().apply(partial).isInstanceOf[WholeStageCodegenExec]

  /** What takes the aggregate's place. */
  def fused: SparkPlan = {
    val scans = scansOf(
      unsorted,
      Work(partial.groupingExpressions, partial.aggregateExpressions, None),
      projections = 0)
    val attempt = scans.map(all =>
      allOf(all.map { case (source, work) =>
        source.scan.refusal.toLeft(()).flatMap(_ => into(source, work))
      }))
    for (found <- attempt; why <- found.left; all <- scans; (source, _) <- all)
      source.scan.outcome.noteKept("aggregate", why)
    attempt
      .flatMap(_.toOption)
      .fold[SparkPlan](partial)(plans =>
        InPlaceOf(partial)(if (plans.size == 1) plans.head else UnionExec(plans)))
  }

  /** The sort only brings a group's rows together, and a shuffle follows. */
  private def unsorted: SparkPlan = (partial, partial.child) match {
    case (_: SortAggregateExec, SortExec(order, false, rows, _))
        if order.corresponds(partial.requiredChildOrdering.head)(_.semanticEquals(_)) =>
      rows
    case (_, child) => child
  }

  /**
   * Each scan with the work in terms of its columns. None unless all of `plan`'s rows come from native scans.
   */
  private def scansOf(plan: SparkPlan, work: Work, projections: Int): Option[Seq[(NativeScanExec, Work)]] =
    plan match {
      case NativeScanExec(source) => Some(Seq((source, work)))
      case ProjectExec(columns, child) if projections < MaxProjections =>
        scansOf(child, work.mapInputs(Inlined(columns)), projections + 1)
      case ExpandExec(sets, output, child) if work.expansion.isEmpty =>
        scansOf(child, work.copy(expansion = Some((sets, output))), projections)
      case union: UnionExec =>
        val found = union.children.map { child =>
          val renamed = AttributeMap(union.output.zip(child.output))
          scansOf(
            child,
            work.mapInputs(_.transformUp { case column: Attribute => renamed.getOrElse(column, column) }),
            projections)
        }
        Option.when(found.forall(_.nonEmpty))(found.flatten.flatten)
      case _ => None
    }

  private def into(source: NativeScanExec, work: Work): Either[String, SparkPlan] = {
    // A filter gathers only the columns that are read after it.
    val wanted = AttributeSet(work.inputs)
    val earlier = source.scan.work.stages.dropRight(1) ++ source.scan.work.stages.lastOption.map {
      case filter: FilterStage => filter.copy(output = filter.input.filter(wanted.contains))
      case other => other
    }
    val input = earlier.lastOption.fold(source.exec.output)(_.output)
    for {
      _ <- Either.cond(!earlier.exists(_.isInstanceOf[AggregateStage]), (), "its scan has aggregated already")
      expand <- allOf(work.expansion.toSeq.map { case (sets, output) => ExpandStage.of(input, sets, output) })
      functions <- allOf(work.calls.map(Aggregates.unfiltered))
      stage <- AggregateStage.of(
        expand.headOption.fold(input)(_.output),
        work.keys,
        functions,
        partial.output,
        DecimalOverflow.isFinal(partial, isGenerated))
      _ <- source.keptLayout
        .orElse(Option.unless(givesBuffers)("only the first, partial step of an aggregate is native"))
        .toLeft(())
    } yield {
      val stages = earlier ++ expand :+ stage
      val wholeStage =
        if (partial.isInstanceOf[HashAggregateExec] && isGenerated) GeneratedCode.plan(stages) else None
      source.withWork(source.scan.work.copy(stages = stages, wholeStage = wholeStage), partial.output)
    }
  }

  private def givesBuffers: Boolean = {
    val buffers = partial.aggregateExpressions.flatMap(_.aggregateFunction.inputAggBufferAttributes)
    partial.aggregateExpressions.forall(_.mode == Partial) &&
    partial.output.map(_.exprId) == (partial.groupingExpressions ++ buffers).map(_.exprId)
  }
}

private object Aggregating {

  /**
   * Spark leaves projections apart where one uses a column of another twice, so each can double an
   * expression.
   */
  private val MaxProjections: Int = 4

  /** `expansion` has the projections and the output of an `ExpandExec` under the aggregate. */
  private final case class Work(
      keys: Seq[Expression],
      calls: Seq[Expression],
      expansion: Option[(Seq[Seq[Expression]], Seq[Attribute])]) {

    /** The expressions that read the rows from below. */
    def inputs: Seq[Expression] = expansion.fold(keys ++ calls)(_._1.flatten)

    def mapInputs(change: Expression => Expression): Work =
      expansion.fold(Work(keys.map(change), calls.map(change), None)) { case (sets, output) =>
        copy(expansion = Some((sets.map(_.map(change)), output)))
      }
  }
}
