package io.icekeel.iceberg.linked

import java.math.BigDecimal

import scala.collection.compat._
import scala.jdk.CollectionConverters._

import io.icekeel.proto.Predicate
import io.icekeel.proto.Predicate.Op
import org.apache.iceberg.Schema
import org.apache.iceberg.expressions._
import org.apache.iceberg.expressions.Expression.Operation
import org.apache.iceberg.types.{Type, Types}

/**
 * The part of a task's filter that can rule out row groups. Negations are pushed into the leaves first, so a
 * leaf that cannot be used may stand as "anything".
 */
private object Predicates {
  val Anything: Predicate = Predicate.getDefaultInstance

  /** Well inside protobuf's own limit. */
  private val MaxDepth: Int = 32

  private val Ops: Map[Operation, Op] = Map(
    Operation.IS_NULL -> Op.OP_IS_NULL,
    Operation.NOT_NULL -> Op.OP_NOT_NULL,
    Operation.LT -> Op.OP_LT,
    Operation.LT_EQ -> Op.OP_LT_EQ,
    Operation.GT -> Op.OP_GT,
    Operation.GT_EQ -> Op.OP_GT_EQ,
    Operation.EQ -> Op.OP_IN,
    Operation.IN -> Op.OP_IN,
    Operation.STARTS_WITH -> Op.OP_STARTS_WITH
  )

  def of(residual: Expression, projection: Schema, caseSensitive: Boolean): Predicate =
    convert(Binder.bind(projection.asStruct, Expressions.rewriteNot(residual), caseSensitive), 0)

  private def convert(expression: Expression, depth: Int): Predicate = expression match {
    case _: And | _: Or if depth < MaxDepth =>
      val op = if (expression.op == Operation.AND) Op.OP_AND else Op.OP_OR
      val converted = operands(expression, expression.op, Nil).map(convert(_, depth + 1))
      Predicate.newBuilder.setOp(op).addAllOperands(converted.asJava).build
    case leaf: BoundPredicate[_] if leaf.term.isInstanceOf[BoundReference[_]] && Ops.contains(leaf.op) =>
      val values: Iterable[Any] =
        if (leaf.isSetPredicate) leaf.asSetPredicate.literalSet.asScala
        else Option.when(leaf.isLiteralPredicate)(leaf.asLiteralPredicate.literal.value)
      if (values.forall(comparesAsInSpark(leaf.ref.`type`, _))) {
        val literals = values.view.map(Schemas.literal(leaf.ref.`type`, _)).toSeq
        Predicate.newBuilder
          .setOp(Ops(leaf.op))
          .setFieldId(leaf.ref.fieldId)
          .addAllLiterals(literals.asJava)
          .build
      } else Anything
    case _ => Anything
  }

  private def operands(expression: Expression, op: Operation, rest: List[Expression]): List[Expression] =
    expression match {
      case and: And if op == Operation.AND => operands(and.left, op, operands(and.right, op, rest))
      case or: Or if op == Operation.OR => operands(or.left, op, operands(or.right, op, rest))
      case other => other :: rest
    }

  private def comparesAsInSpark(ty: Type, value: Any): Boolean = (ty, value) match {
    // The replacement character may stand for bytes that were not UTF-8.
    case (_, text: CharSequence) => !text.toString.contains('\uFFFD')
    case (decimal: Types.DecimalType, number: BigDecimal) =>
      number.scale <= decimal.scale && number.precision - number.scale + decimal.scale <= 38
    case (_: Types.UUIDType, _) => false
    case _ => true
  }
}
