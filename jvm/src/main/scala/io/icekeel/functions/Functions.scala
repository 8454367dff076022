package io.icekeel.functions

import io.icekeel.spark.SparkInternals
import org.apache.spark.sql.catalyst.expressions._

/** The functions for which the native library gives exactly Spark's values. */
object Functions extends Registry[Translation] {

  /** Each under its heading in the manual. */
  val families: Seq[(String, Seq[Registration[Translation]])] = Seq(
    "Conditions" -> Conditions.all,
    "Numbers" -> Numbers.all,
    "Casts" -> Casts.all,
    "Dates and times" -> Times.all,
    "Strings" -> Strings.all,
    "Nested values" -> NestedValues.all,
    "Partition transforms" -> Transforms.all
  )

  override val all: Seq[Registration[Translation]] = families.flatMap(_._2) ++ KeyTests.all

  /** Whether it matters which rows Spark evaluates `expression` for. */
  def isOrderSensitive(expression: Expression): Boolean = !expression.deterministic ||
    expression.exists(part =>
      if (find(part).isEmpty) canFailInSpark(part) else find(part).exists(_.canFail(part)))

  /** For what has no registration. It errs towards true, which costs only speed. */
  private def canFailInSpark(part: Expression): Boolean = part match {
    case math: BinaryArithmetic => SparkInternals.evalMode(math) == EvalMode.ANSI
    case _: Attribute | _: Literal | _: GetStructField | _: IsNaN | _: InitCap | _: StringSplitSQL |
        _: GetDateField | _: GetTimeField | _: HashExpression[_] | _: PlanExpression[_] | _: SubqueryValue |
        _: MultiLikeBase =>
      false
    case _ => true
  }
}
