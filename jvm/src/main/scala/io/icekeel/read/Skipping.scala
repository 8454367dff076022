package io.icekeel.read

import scala.jdk.CollectionConverters._

import io.icekeel.proto.{Expression, Field, Literal, Predicate, ScanPlan, TypeKind}
import io.icekeel.proto.Predicate.Op

/** Lets native conjuncts rule out row groups and pages, as Iceberg's own filter does. */
private final class Skipping(columns: java.util.List[Field]) {
  import Skipping._

  /** A part that cannot be used stands as "anything". */
  private def predicate(test: Expression): Predicate =
    (test.getFunction, test.getOperandsList.asScala.toList) match {
      case ("and", operands) => joined(Op.OP_AND, operands.map(predicate))
      case ("or", operands) => joined(Op.OP_OR, operands.map(predicate))
      case ("is_null", List(column)) => leaf(Op.OP_IS_NULL, column, Nil)
      case ("not", List(negated)) if negated.getFunction == "is_null" =>
        leaf(Op.OP_NOT_NULL, negated.getOperands(0), Nil)
      case ("in", List(column)) => leaf(Op.OP_IN, column, test.getLiteralsList.asScala)
      case (name, List(left, right)) if Comparisons.contains(name) =>
        val (forward, backward) = Comparisons(name)
        if (isConstant(right)) leaf(forward, left, right.getLiteralsList.asScala)
        else if (isConstant(left)) leaf(backward, right, left.getLiteralsList.asScala)
        else Anything
      case _ => Anything
    }

  private def leaf(op: Op, column: Expression, values: Iterable[Literal]): Predicate =
    column.getPathList.asScala.toList match {
      case top :: inner =>
        val field = inner.foldLeft(columns.get(top))(_.getChildren(_))
        // Spark compares a UUID as text, and a file holds its bytes.
        if (field.getKind == TypeKind.TYPE_KIND_UUID) Anything
        else Predicate.newBuilder.setOp(op).setFieldId(field.getId).addAllLiterals(values.asJava).build
      case Nil => Anything
    }
}

private object Skipping {
  private val Anything: Predicate = Predicate.getDefaultInstance

  /** For a column on the left, and on the right. */
  private val Comparisons: Map[String, (Op, Op)] = Map(
    "equal" -> ((Op.OP_IN, Op.OP_IN)),
    "less" -> ((Op.OP_LT, Op.OP_GT)),
    "less_or_equal" -> ((Op.OP_LT_EQ, Op.OP_GT_EQ)),
    "greater" -> ((Op.OP_GT, Op.OP_LT)),
    "greater_or_equal" -> ((Op.OP_GT_EQ, Op.OP_LT_EQ))
  )

  /** Adds `conjuncts`, which are over the plan's columns, to each of its predicates. */
  def narrow(plan: ScanPlan.Builder, conjuncts: Seq[Expression]): Unit = if (conjuncts.nonEmpty) {
    val tests = conjuncts.map(new Skipping(plan.getColumnsList).predicate)
    for (place <- 0 until plan.getPredicatesCount)
      plan.setPredicates(place, joined(Op.OP_AND, plan.getPredicates(place) +: tests))
  }

  private def joined(op: Op, operands: Seq[Predicate]): Predicate =
    Predicate.newBuilder.setOp(op).addAllOperands(operands.asJava).build

  private def isConstant(operand: Expression): Boolean =
    operand.getPathCount == 0 && operand.getFunction.isEmpty
}
