package io.icekeel.planner

import org.apache.spark.sql.catalyst.expressions.{AliasHelper, Expression, NamedExpression}

/** Rewrites an expression over a projection's columns as one over the projection's input. */
private object Inlined extends AliasHelper {
  def apply(projection: Seq[NamedExpression]): Expression => Expression = {
    val aliases = getAliasMap(projection)
    replaceAlias(_, aliases)
  }
}
