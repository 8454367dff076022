package io.icekeel.functions

import scala.reflect.ClassTag

import io.icekeel.functions.Translation.{Call, NullTest, SameAs}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.objects.AssertNotNull
import org.apache.spark.sql.catalyst.optimizer.NormalizeNaNAndZero

/** Comparisons, logic and choices, and the wrappers that Spark's optimiser writes. */
private object Conditions extends Family with PredicateHelper {
  override val all: Seq[Registration[Translation]] = Seq(
    comparison[EqualTo]("equal", "<number> = <number>"),
    comparison[EqualNullSafe]("null_safe_equal", "<number> <=> <number>"),
    comparison[LessThan]("less", "<number> < <number>"),
    comparison[LessThanOrEqual]("less_or_equal", "<number> <= <number>"),
    comparison[GreaterThan]("greater", "<number> > <number>"),
    comparison[GreaterThanOrEqual]("greater_or_equal", "<number> >= <number>"),
    function[In]("<number> IN (1, 2, NULL)", "The list must hold constants.") {
      case call @ In(operand, list)
          if list.nonEmpty && list.forall(_.isInstanceOf[Literal]) && hasOneType(call) =>
        Call("in", Seq(operand), list.map(item => Wire.literal(item.eval(), operand.dataType)))
    },
    // Spark's set compares floats as boxed objects.
    function[InSet]("<number> IN (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10)", "Floats take up to ten constants.") {
      case InSet(operand, set) if set.nonEmpty && !isFloating(operand.dataType) =>
        Call("in", Seq(operand), set.toSeq.map(Wire.literal(_, operand.dataType)))
    },
    function[IsNull]("<text> IS NULL") { case call => NullTest(call.child) },
    function[IsNotNull]("<number> IS NOT NULL") { case call => SameAs(Not(IsNull(call.child))) },
    function[And]("<test> AND <test>") { case call => Call("and", splitConjunctivePredicates(call)) },
    function[Or]("<test> OR <test>") { case call => Call("or", withLists(splitDisjunctivePredicates(call))) },
    plain[Not]("not", "NOT <test>"),
    plain[If]("case", "if(<test>, <number>, <number>)").also("nullif(<number>, <number>)"),
    function[CaseWhen]("CASE WHEN <test> THEN <number> WHEN <test> THEN <number> END") { case call =>
      val otherwise = call.elseValue.getOrElse(Literal(null, call.dataType))
      Call("case", call.branches.flatMap { case (when, value) => Seq(when, value) } :+ otherwise)
    },
    // All but the last operand appear twice, which would multiply if they held more of the same.
    function[Coalesce]("coalesce(<number>, <number>)", "Only the last operand may hold another `coalesce`.") {
      case Coalesce(operands)
          if operands.size > 1 && !operands.init.exists(_.exists(_.isInstanceOf[Coalesce])) =>
        SameAs(CaseWhen(operands.init.map(operand => (IsNotNull(operand), operand)), operands.last))
    },
    plain[Greatest]("greatest", "greatest(<number>, <number>, <number>)"),
    plain[Least]("least", "least(<text>, <text>)"),
    function[AssertNotNull]("", canFail = Always) { case call => Call("not_null", call.children) },
    function[CheckOverflowInTableInsert]("") { case call => SameAs(call.child) },
    plain[NormalizeNaNAndZero]("normalise", ""),
    function[Alias]("") { case call => SameAs(call.child) },
    function[KnownFloatingPointNormalized]("") { case call => SameAs(call.child) },
    function[KnownNotNull]("") { case call => SameAs(call.child) }
  )

  private def comparison[E <: Expression: ClassTag](name: String, form: String): Registration[Translation] =
    function[E](form) { case call if hasOneType(call) => Call(name, call.children) }

  /** Gathers the equalities of each column into one list. Those come last, so that they hide no error. */
  private def withLists(terms: Seq[Expression]): Seq[Expression] = {
    val (equalities, others) = terms.partition {
      case EqualTo(_: Attribute, _: Literal) => true
      case _ => false
    }
    val ofColumn = equalities.groupBy(_.children.head)
    others ++ equalities.map(_.children.head).distinct.map(column => (column, ofColumn(column))).map {
      case (_, Seq(only)) => only
      case (column, several) => In(column, several.map(_.children.last))
    }
  }
}
