package io.icekeel.functions

import scala.collection.compat._

import io.icekeel.functions.Functions.isOrderSensitive
import io.icekeel.proto
import org.apache.spark.sql.catalyst.expressions.{Left => _, Right => _, _}

/**
 * A filter, divided between the native library and Spark.
 *
 * @param kept
 *   each with the reason
 * @param skipsPages
 *   whether a row may be dropped by any conjunct before the others have seen it
 */
final case class Conjuncts(
    pushed: Seq[(Expression, proto.Expression)],
    kept: Seq[(Expression, String)],
    skipsPages: Boolean)

object Conjuncts extends PredicateHelper {

  /**
   * Conjuncts that cannot fail may be tried in any order. One that can must see just the rows that Spark
   * would show it, so nothing is moved past it in either direction.
   */
  def of(condition: Expression, input: Seq[Attribute]): Conjuncts = {
    val (expressions, ordered) =
      (new Expressions(input), inSparksOrder(splitConjunctivePredicates(condition)))
    val none = Conjuncts(Nil, Nil, !ordered.dropRight(1).exists(isOrderSensitive))
    ordered.foldLeft(none) { (earlier, conjunct) =>
      val mayPass = earlier.kept.isEmpty || !(earlier.kept.map(_._1) :+ conjunct).exists(isOrderSensitive)
      expressions.value(conjunct).filterOrElse(_ => mayPass, "no part may pass one that can fail") match {
        case Right(native) => earlier.copy(pushed = earlier.pushed :+ (conjunct -> native))
        case Left(why) => earlier.copy(kept = earlier.kept :+ (conjunct -> why))
      }
    }
  }

  /** Spark tests a column for null just before the first conjunct that uses it, or else last. */
  def inSparksOrder(conjuncts: Seq[Expression]): Seq[Expression] = {
    val (nullTests, others) = conjuncts.partition {
      case IsNotNull(operand) => isNullIntolerant(operand)
      case _ => false
    }
    def testsOf(conjunct: Expression): Seq[Expression] =
      conjunct.references.toSeq.flatMap(column => nullTests.find(_.children.head.semanticEquals(column)))
    (others.flatMap(conjunct => testsOf(conjunct) :+ conjunct) ++ nullTests).distinctBy(test =>
      if (test.deterministic) test else new AnyRef)
  }
}
