package io.icekeel.functions

import io.icekeel.proto
import org.apache.spark.sql.catalyst.expressions.{EvalMode, Expression}

/** What a call of one of Spark's functions becomes. */
sealed trait Translation

object Translation {

  /**
   * @param function
   *   a name in `native/functions/src/registry.rs`
   * @param startsWithNested
   *   whether the first operand is a list, a map or a variant, which must then be a column
   */
  final case class Call(
      function: String,
      operands: Seq[Expression],
      literals: Seq[proto.Literal] = Nil,
      mode: EvalMode.Value = EvalMode.LEGACY,
      startsWithNested: Boolean = false)
      extends Translation

  /** Unlike a call, it takes a column of any type. */
  final case class NullTest(operand: Expression) extends Translation

  /** Another of Spark's expressions has the same values, wherever the library is sure of those. */
  final case class SameAs(expression: Expression) extends Translation
}
