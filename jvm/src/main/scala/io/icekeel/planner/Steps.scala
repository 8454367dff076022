package io.icekeel.planner

import io.icekeel.functions.{Aggregates, Conjuncts, Expressions, Functions}
import io.icekeel.functions.Expressions.allOf
import io.icekeel.pipeline.{AggregateStage, ExpandStage, FilterStage, ProjectStage, Stage}
import io.icekeel.report.Outcome
import org.apache.spark.sql.catalyst.expressions.{Left => _, Right => _, _}
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction

/** The stages for one of Spark's operators: its own, after any that asks Spark. `note` says what is asked. */
private final case class Steps(stages: Seq[Stage], output: Seq[Attribute], note: Outcome => Unit)

/** Each gives the steps, or why the operator stays with Spark. */
private object Steps extends PredicateHelper {
  def none(input: Seq[Attribute]): Either[String, Steps] = Right(Steps(Nil, input, _ => ()))

  def filter(input: Seq[Attribute], condition: Expression, wanted: AttributeSet): Either[String, Steps] = {
    val (delegating, conjuncts) =
      (new Delegating(input), Conjuncts.inSparksOrder(splitConjunctivePredicates(condition)))
    // Spark's filter stops at the first conjunct that is false or null.
    def inTurn = CaseWhen(
      conjuncts.map(test => (Not(EqualNullSafe(test, Literal(true))), Literal(false))),
      Literal(true))
    val tests =
      (if (conjuncts.exists(Functions.isOrderSensitive)) Seq(inTurn) else conjuncts).map(delegating(_))
    after(delegating, input, tests)(columns =>
      allOf(tests.map(new Expressions(columns).value))
        .map(FilterStage(columns, tests, _, input.filter(wanted.contains))))
  }

  def project(input: Seq[Attribute], columns: Seq[NamedExpression]): Either[String, Steps] = {
    val delegating = new Delegating(input)
    // A projection has ways of its own with some columns, such as a z-order's key.
    lazy val rest = columns.map {
      case column: Alias if ProjectStage.of(input, Seq(column)).isLeft =>
        column.withNewChildren(Seq(delegating(column.child))).asInstanceOf[Alias]
      case column => column
    }
    after(delegating, input, Nil)(ProjectStage.of(_, columns)).left.flatMap(_ =>
      after(delegating, input, rest)(ProjectStage.of(_, rest)))
  }

  def expand(
      input: Seq[Attribute],
      sets: Seq[Seq[Expression]],
      output: Seq[Attribute]): Either[String, Steps] = {
    val delegating = new Delegating(input)
    val rest = sets.map(_.map(delegating(_)))
    after(delegating, input, rest.flatten)(ExpandStage.of(_, rest, output))
  }

  def aggregate(
      input: Seq[Attribute],
      keys: Seq[Expression],
      functions: Seq[AggregateFunction],
      output: Seq[Attribute],
      overflowIsFinal: => Option[Boolean]): Either[String, Steps] =
    // The functions are tried as they were written, since some evaluate their operands for only some rows.
    allOf(functions.map(Aggregates.translate)).flatMap { buffers =>
      val delegating = new Delegating(input)
      val nativeKeys = keys.map(delegating(_))
      val nativeFunctions = functions.zip(buffers).map {
        case (function, own) if own.forall(_.operand.foldable) && function.children.size == 1 => function
        case (function, _) => function.mapChildren(delegating(_)).asInstanceOf[AggregateFunction]
      }
      after(delegating, input, nativeKeys ++ nativeFunctions)(
        AggregateStage.of(_, nativeKeys, nativeFunctions, output, overflowIsFinal))
    }

  private def after(delegating: Delegating, input: Seq[Attribute], users: Seq[Expression])(
      stageOver: Seq[Attribute] => Either[String, Stage]): Either[String, Steps] = {
    val asking = delegating.stageFor(users)
    stageOver(asking.fold(input)(_.output)).map(stage =>
      Steps(asking.toSeq :+ stage, stage.output, delegating.note(users, _)))
  }
}
