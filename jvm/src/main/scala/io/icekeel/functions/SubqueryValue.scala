package io.icekeel.functions

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{
  Expression,
  LeafExpression,
  Literal,
  NonSQLExpression,
  UserDefinedExpression
}
import org.apache.spark.sql.catalyst.expressions.codegen.{CodegenContext, ExprCode}
import org.apache.spark.sql.types.DataType

/** The value of a scan's scalar subquery with this `number`. It is null until the scan starts to run. */
final case class SubqueryValue(number: Int, dataType: DataType, cell: SubqueryValue.Cell)
    extends LeafExpression {
  override def nullable: Boolean = true
  override def eval(row: InternalRow): Any = cell.value.orNull
  override def toString: String = s"subquery($number)"
  override lazy val canonicalized: Expression = copy(cell = null)

  override protected def doGenCode(context: CodegenContext, code: ExprCode): ExprCode =
    Literal(eval(), dataType).doGenCode(context, code)
}

object SubqueryValue {
  final class Cell extends Serializable {
    @volatile var value: Option[Any] = None
  }

  def isIn(expression: Expression): Boolean = expression.exists(_.isInstanceOf[SubqueryValue])

  /** Whether the driver can work `expression` out once its subqueries have run. */
  def settles(expression: Expression): Boolean =
    expression.references.isEmpty && isIn(expression) && expression.deterministic &&
      !expression.exists(part =>
        part.isInstanceOf[UserDefinedExpression] || part.isInstanceOf[NonSQLExpression])
}
