package io.icekeel.planner

import scala.collection.mutable

import io.icekeel.LargeStack
import io.icekeel.functions.{Expressions, Functions, Wire}
import io.icekeel.pipeline.{BatchRows, DelegateStage}
import io.icekeel.report.Outcome
import org.apache.spark.sql.catalyst.expressions._

/**
 * Puts a new column in place of each expression over `input` that is not native. Spark then works that out
 * for every row, so only what Spark would have evaluated for every row may be given to it.
 */
private final class Delegating(input: Seq[Attribute]) {

  /** Each with the reason, by its canonical form. */
  private val delegated: mutable.Map[Expression, (Alias, String)] = mutable.LinkedHashMap.empty

  def apply(expression: Expression): Expression =
    whyNotNative(expression).filter(_ => Delegating.isPossible(expression)).fold(expression) { why =>
      // An operand that cannot fail may also be worked out for rows that do not need it.
      val partly =
        if (Functions.find(expression).isEmpty) expression
        else
          expression.mapChildren(operand =>
            if (Functions.isOrderSensitive(operand) || Wire.field(operand.dataType).isLeft) operand
            else apply(operand))
      if (whyNotNative(partly).isEmpty) partly
      else
        delegated.getOrElseUpdate(expression.canonicalized, (Alias(expression, "kept")(), why))._1.toAttribute
    }

  private def whyNotNative(expression: Expression): Option[String] =
    new Expressions(input ++ delegated.values.map(_._1.toAttribute)).nullable(expression).left.toOption

  private def neededBy(users: Seq[Expression]): Seq[(Alias, String)] = {
    val needed = AttributeSet(users)
    delegated.values.filter(value => needed.contains(value._1.toAttribute)).toList
  }

  /** None if `users`, which come from `apply`, need nothing of Spark. */
  def stageFor(users: Seq[Expression]): Option[DelegateStage] =
    Some(neededBy(users).map(_._1)).filter(_.nonEmpty).map(DelegateStage(input, _))

  def note(users: Seq[Expression], outcome: Outcome): Unit =
    for ((_, why) <- neededBy(users)) outcome.noteKept("expression", why)
}

private object Delegating {
  private def isPossible(expression: Expression): Boolean =
    !Expressions.isTooDeep(expression) && expression.deterministic &&
      BatchRows.hasPlainLayout(expression.dataType) && Wire.column(expression.dataType).isRight &&
      Wire.depth(expression.dataType) <= LargeStack.ShallowDepth &&
      !expression.exists {
        case _: Attribute => false
        case part => part.isInstanceOf[PlanExpression[_]] || part.isInstanceOf[Unevaluable]
      }
}
