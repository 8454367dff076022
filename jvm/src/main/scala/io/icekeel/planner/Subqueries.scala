package io.icekeel.planner

import io.icekeel.functions.SubqueryValue
import io.icekeel.read.AwaitedSubquery
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.execution.{ScalarSubquery, SparkPlan}
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec

/** Lets the scalar subqueries of a filter go into the scan under it. */
private final class Subqueries(filter: Expression, scan: SparkPlan) {
  private val values: Seq[(ScalarSubquery, SubqueryValue)] = scan match {
    case exec: BatchScanExec =>
      filter.collect { case subquery: ScalarSubquery => subquery }.distinct.zipWithIndex.map {
        case (subquery, place) =>
          (
            subquery,
            SubqueryValue(exec.runtimeFilters.size + place + 1, subquery.dataType, new SubqueryValue.Cell))
      }
    case _ => Nil
  }

  /** The filter, with a value in place of each subquery. */
  val condition: Expression =
    if (values.isEmpty) filter else filter.transformUp(values.toMap[Expression, Expression])

  /** For a part of `condition` that stays with Spark. */
  def restored(part: Expression): Expression =
    if (values.isEmpty) part else part.transformUp(values.map(_.swap).toMap[Expression, Expression])

  /** `fused`, as a scan that first runs the subqueries which `pushed` needs. */
  def awaitedBy(fused: SparkPlan, pushed: Seq[Expression]): SparkPlan = {
    val awaited =
      for ((subquery, value) <- values if pushed.exists(_.exists(_ == value)))
        yield AwaitedSubquery(subquery.plan, subquery.exprId, value.number, value.cell)
    fused match {
      case exec: BatchScanExec if awaited.nonEmpty =>
        InPlaceOf(exec)(exec.copy(runtimeFilters = exec.runtimeFilters ++ awaited))
      case _ => fused
    }
  }
}
