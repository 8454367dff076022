package io.icekeel.pipeline

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, BasePredicate, Expression, Predicate, UnsafeRow}

/**
 * Tries conjuncts in turn, as Spark's filter does. One `And` would go on after a null, and could then fail.
 */
final class RowTest(conjuncts: Seq[Expression], input: Seq[Attribute]) {
  private val predicates: Array[BasePredicate] = conjuncts.map(Predicate.create(_, input)).toArray
  predicates.foreach(_.initialize(0))

  def apply(row: InternalRow): Boolean = {
    var passed = 0
    while (passed < predicates.length && predicates(passed).eval(row)) passed += 1
    passed == predicates.length
  }

  /** Gives the outcome as a row of one flag, which is valid until the next. */
  def answerer(): InternalRow => UnsafeRow = {
    val answer = UnsafeRow.createFromByteArray(2 * java.lang.Long.BYTES, 1)
    row => {
      answer.setBoolean(0, apply(row))
      answer
    }
  }
}
