package io.icekeel.planner

import scala.util.Try

import org.apache.spark.sql.catalyst.expressions.{IsNotNull, PredicateHelper}
import org.apache.spark.sql.catalyst.plans.logical
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.{LogicalQueryStage, QueryStageExec}

/**
 * How many rows a plan gives: the count if AQE has one, and else that of its largest input. Spark's own
 * estimate of a join is the product of its sides.
 *
 * @param isFiltered
 *   whether a filter may have left far fewer rows than its tables have
 */
private final case class Estimate(rows: Double, rowBytes: Int, isFiltered: Boolean) {
  def bytes: Double = rows * rowBytes
}

private object Estimate extends PredicateHelper {
  def of(plan: SparkPlan): Estimate = {
    val link = plan.find(_.logicalLink.nonEmpty).flatMap(_.logicalLink)
    val rows = counted(plan).orElse(link.map(rowsOf)).getOrElse(Double.MaxValue)
    Estimate(rows, plan.schema.defaultSize, link.exists(isFiltered))
  }

  private def counted(plan: SparkPlan): Option[Double] = plan match {
    case stage: QueryStageExec => stage.computeStats().flatMap(_.rowCount).map(_.toDouble)
    case _ => None
  }

  private def rowsOf(plan: LogicalPlan): Double = plan match {
    case stage: LogicalQueryStage =>
      stage.physicalPlan.collectLeaves().flatMap(counted).headOption.getOrElse(rowsOf(stage.logicalPlan))
    case union: logical.Union => union.children.map(rowsOf).sum
    case _ if plan.children.nonEmpty =>
      plan.maxRows.fold(Double.MaxValue)(_.toDouble).min(plan.children.map(rowsOf).max)
    // A leaf need not have statistics.
    case leaf =>
      Try(leaf.stats.rowCount.getOrElse(leaf.stats.sizeInBytes / leaf.schema.defaultSize.max(1)).toDouble)
        .getOrElse(Double.MaxValue)
  }

  private def isFiltered(plan: LogicalPlan): Boolean = plan.exists {
    case stage: LogicalQueryStage => isFiltered(stage.logicalPlan)
    case filter: logical.Filter =>
      !splitConjunctivePredicates(filter.condition).forall(_.isInstanceOf[IsNotNull])
    case _ => false
  }
}
