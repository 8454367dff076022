package io.icekeel.planner

import io.icekeel.functions.{Expressions, Functions}
import io.icekeel.merge.NativeMergeExec
import io.icekeel.spark.SparkLine
import org.apache.spark.sql.catalyst.expressions.{AttributeSet, Expression, NamedExpression}
import org.apache.spark.sql.catalyst.plans.{InnerLike, LeftExistence, LeftOuter, RightOuter}
import org.apache.spark.sql.execution.{FilterExec, ProjectExec, SortExec, SparkPlan}
import org.apache.spark.sql.execution.adaptive.AQEShuffleReadExec
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation
import org.apache.spark.sql.execution.joins.BaseJoinExec

/** Some of a join's keys on their way down one of its sides, each with its place among the join's. */
private final case class KeyTrail(keys: Seq[(Int, Expression)]) {
  def places: Seq[Int] = keys.map(_._1)
  def values: Seq[Expression] = keys.map(_._2)

  def only(wanted: Seq[Int]): KeyTrail = KeyTrail(keys.filter(key => wanted.contains(key._1)))

  /** Those that are over these columns alone. */
  def within(columns: AttributeSet): KeyTrail =
    KeyTrail(keys.filter { case (_, key) => key.references.nonEmpty && key.references.subsetOf(columns) })

  /** They will be worked out for rows that Spark might have dropped first, so none may fail. */
  def native(plan: SparkPlan): KeyTrail = KeyTrail(within(plan.outputSet).keys.filter { case (_, key) =>
    !Functions.isOrderSensitive(key) && new Expressions(plan.output).value(key).isRight
  })

  def inlined(columns: Seq[NamedExpression]): KeyTrail = {
    val inline = Inlined(columns)
    KeyTrail(keys.map { case (place, key) => (place, inline(key)) })
  }

  /**
   * The keys in each of `plan`'s children, where each row of `plan` has the values of a row of that child,
   * and depends on no row with other values. So they cross no limit, sample or window.
   */
  def inChildren(plan: SparkPlan): Seq[KeyTrail] = {
    val followed = plan match {
      case _ if !plan.expressions.forall(_.deterministic) && !KeyTrail.numbersMergeTarget(plan) => Nil
      case project: ProjectExec => Seq(inlined(project.projectList))
      case _: FilterExec | _: SortExec | _: AQEShuffleReadExec => Seq(this)
      case merge: NativeMergeExec => Seq(within(AttributeSet(merge.keys)))
      case aggregate: BaseAggregateExec =>
        val groups = aggregate.groupingExpressions
        Seq(
          inlined(aggregate.resultExpressions)
            .within(AttributeSet(groups.map(_.toAttribute)))
            .inlined(groups))
      // A side that is padded with nulls would give other rows if it had fewer.
      case join: BaseJoinExec =>
        join.joinType match {
          case _: InnerLike => Seq(this, this)
          case LeftOuter | LeftExistence(_) => Seq(this, KeyTrail.Lost)
          case RightOuter => Seq(KeyTrail.Lost, this)
          case _ => Nil
        }
      case _ => Nil
    }
    plan.children.zipWithIndex.map { case (child, place) =>
      followed.lift(place).fold(KeyTrail.Lost)(_.native(child))
    }
  }
}

private object KeyTrail {
  val Lost: KeyTrail = KeyTrail(Nil)

  /**
   * Spark numbers the rows of a MERGE's target to find those that match twice. Any distinct numbers will do.
   */
  private def numbersMergeTarget(plan: SparkPlan): Boolean = plan match {
    case ProjectExec(columns, _) =>
      val isOfTarget = plan.logicalLink.exists(_.collectLeaves().forall {
        case relation: DataSourceV2ScanRelation => SparkLine.isRowLevelOperation(relation)
        case _ => false
      })
      isOfTarget && columns.forall(column => column.deterministic || column.name == "__row_id")
    case _ => false
  }

  def of(keys: Seq[Expression], side: SparkPlan): KeyTrail = KeyTrail(keys.indices.zip(keys)).native(side)
}
