package io.icekeel.planner

import scala.collection.compat._

import io.icekeel.functions.Aggregates
import io.icekeel.functions.Expressions.allOf
import io.icekeel.pipeline.{DelegateStage, FilterStage, GeneratedCode, Stage}
import org.apache.spark.sql.catalyst.expressions.{Left => _, Right => _, _}
import org.apache.spark.sql.catalyst.expressions.aggregate.{AggregateExpression, Partial}
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.aggregate.{BaseAggregateExec, HashAggregateExec, SortAggregateExec}
import org.apache.spark.sql.types.{BooleanType, DataType, DateType, StringType}

/**
 * Moves a partial aggregate into the native scans or onto the native join under it, through projections, an
 * expansion and unions.
 */
private final class Aggregating(partial: BaseAggregateExec) {
  import Aggregating._

  /** What takes the aggregate's place. */
  def fused: SparkPlan =
    sourcesOf(unsorted, Work(partial.groupingExpressions, partial.aggregateExpressions), projections = 0)
      .fold[SparkPlan](partial) { scans =>
        allOf(scans.map { case (source, work) => into(source, work) }) match {
          case Left(why) =>
            for ((source, _) <- scans) source.outcome.noteKept("aggregate", why)
            partial
          case Right(Seq(only)) => InPlaceOf(partial)(only())
          case Right(several) => InPlaceOf(partial)(UnionExec(several.map(_())))
        }
      }

  /** The sort only brings a group's rows together. [[JoinOrders]] sorts again for whatever relied on it. */
  private def unsorted: SparkPlan = (partial, partial.child) match {
    case (_: SortAggregateExec, SortExec(order, false, rows, _))
        if order.corresponds(partial.requiredChildOrdering.head)(_.semanticEquals(_)) =>
      rows
    case (_, child) => child
  }

  /**
   * Each scan or join with the work in terms of its columns. None unless all of `plan`'s rows come from such.
   */
  private def sourcesOf(plan: SparkPlan, work: Work, projections: Int): Option[Seq[(Upstream, Work)]] =
    plan match {
      case NativeScanExec(source) => Some(Seq((source, work)))
      case FilterExec(condition, NativeScanExec(source)) =>
        Some(Seq((source, work.copy(condition = Some(condition)))))
      case Joined(source) => Some(Seq((source, work)))
      case FilterExec(condition, Joined(source)) =>
        Some(Seq((source, work.copy(condition = Some(condition)))))
      case ProjectExec(columns, child) if projections < MaxProjections =>
        sourcesOf(child, work.mapInputs(Inlined(columns)), projections + 1)
      case ExpandExec(sets, output, child) if work.expansion.isEmpty =>
        sourcesOf(child, work.copy(expansion = Some((sets, output))), projections)
      case union: UnionExec =>
        val found = union.children.map { child =>
          val renamed = AttributeMap(union.output.zip(child.output))
          sourcesOf(
            child,
            work.mapInputs(_.transformUp { case column: Attribute => renamed.getOrElse(column, column) }),
            projections)
        }
        Option
          .when(found.forall(_.exists(_.forall(_._1.isInstanceOf[NativeScanExec]))))(found.flatten.flatten)
      case _ => None
    }

  /** It makes the scan only when asked, since another branch of a union may keep the aggregate with Spark. */
  private def into(source: Upstream, work: Work): Either[String, () => SparkPlan] = {
    // A filter gathers only the columns that are read after it.
    val wanted = AttributeSet(work.inputs ++ work.condition)
    val earlier = source.stages.dropRight(1) ++ source.stages.lastOption.map {
      case filter: FilterStage => filter.copy(output = filter.input.filter(wanted.contains))
      case other => other
    }
    val input = earlier.lastOption.fold(source.output)(_.output)
    for {
      _ <- source.whyNotAggregated.toLeft(())
      filtering <- work.condition.fold(Steps.none(input))(Steps.filter(input, _, AttributeSet(work.inputs)))
      expanding <- work.expansion.fold(Steps.none(filtering.output)) { case (sets, output) =>
        Steps.expand(filtering.output, sets, output)
      }
      functions <- allOf(work.calls.map(Aggregates.unfiltered))
      grouping <- Steps.aggregate(
        expanding.output,
        work.keys,
        functions,
        partial.output,
        DecimalOverflow.isFinal(partial))
      steps = Seq(filtering, expanding, grouping)
      stages = earlier ++ steps.flatMap(_.stages)
      _ <- Option
        .unless(givesBuffers)("only the first, partial step of an aggregate is native")
        .orElse(Option.unless(paysToAsk(stages))(
          "Spark aggregates short numbers faster than it can be asked for each"))
        .toLeft(())
    } yield () => {
      steps.foreach(_.note(source.outcome))
      val isGenerated = partial.isInstanceOf[HashAggregateExec] && DecimalOverflow.isGenerated(partial)
      val wholeStage = if (isGenerated) GeneratedCode.plan(stages) else None
      val keys = work.keys.zip(partial.output).map {
        case (key, column) if key.semanticEquals(column) && key.isInstanceOf[Attribute] => column
        case (key, column) =>
          Alias(key.transformUp { case alias: Alias => alias.child }, column.name)(column.exprId)
      }
      source.aggregated(stages, wholeStage, keys.filter(_ => work.expansion.isEmpty), partial.output)
    }
  }

  /**
   * Asking for every row takes longer than Spark's generated code takes to aggregate short numbers. Text,
   * dates and flags mostly repeat, and are then seldom asked for.
   */
  private def paysToAsk(stages: Seq[Stage]): Boolean =
    partial.output.map(_.dataType).exists(ty => !UnsafeRow.isFixedLength(ty)) ||
      stages.collect { case asking: DelegateStage => asking }.forall { asking =>
        asking.sparesRepeats && asking.asked
          .map(_.dataType)
          .forall(Set[DataType](StringType, DateType, BooleanType))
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

  /**
   * @param expansion
   *   the projections and the output of an `ExpandExec` under the aggregate
   * @param condition
   *   what the scan has not taken of the filter above it
   */
  private final case class Work(
      keys: Seq[Expression],
      calls: Seq[AggregateExpression],
      expansion: Option[(Seq[Seq[Expression]], Seq[Attribute])] = None,
      condition: Option[Expression] = None) {

    /** The expressions that read the rows from below. */
    def inputs: Seq[Expression] = expansion.fold(keys ++ calls)(_._1.flatten)

    def mapInputs(change: Expression => Expression): Work =
      expansion.fold(Work(keys.map(change), calls.map(change(_).asInstanceOf[AggregateExpression]))) {
        case (sets, output) =>
          copy(expansion = Some((sets.map(_.map(change)), output)))
      }
  }
}
