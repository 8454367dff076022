package io.icekeel.read

import io.icekeel.functions.SubqueryValue
import org.apache.spark.sql.catalyst.expressions.{Expression, ExprId, Unevaluable}
import org.apache.spark.sql.catalyst.trees.LeafLike
import org.apache.spark.sql.execution.{BaseSubqueryExec, ExecSubqueryExpression, ScalarSubquery}
import org.apache.spark.sql.types.{BooleanType, DataType}

/**
 * Stands among the runtime filters of Spark's scan, which prunes nothing by it. There Spark shows the
 * subquery, reuses it, and runs it before the scan. It then fills `cell`.
 */
final case class AwaitedSubquery(
    plan: BaseSubqueryExec,
    exprId: ExprId,
    number: Int,
    cell: SubqueryValue.Cell)
    extends ExecSubqueryExpression
    with LeafLike[Expression]
    with Unevaluable {
  override def dataType: DataType = BooleanType
  override def nullable: Boolean = false
  override def toString: String = s"subquery($number) = ${plan.nodeName}#${exprId.id}"
  override def withNewPlan(query: BaseSubqueryExec): ExecSubqueryExpression = copy(plan = query)

  override lazy val canonicalized: Expression =
    AwaitedSubquery(plan.canonicalized.asInstanceOf[BaseSubqueryExec], ExprId(0), number, null)

  /** Only once, since a scan that samples keys shares the cell. */
  override def updateResult(): Unit = if (cell.value.isEmpty) {
    val subquery = ScalarSubquery(plan, exprId)
    subquery.updateResult()
    cell.value = Some(subquery.eval())
  }
}
