package io.icekeel.functions

import scala.collection.compat._
import scala.reflect.ClassTag

import org.apache.spark.sql.catalyst.expressions.Expression

/**
 * All that the JVM knows of one native function or aggregate.
 *
 * @param forms
 *   calls in SQL, with a hole such as `<number>` for each operand. The manual lists them, and the tests fill
 *   them at random. There are none for what only Spark's optimiser writes.
 * @param limit
 *   a sentence for the manual, on the calls that `translate` leaves to Spark
 * @param canFail
 *   whether this call can raise an error for some row, also if it is not translated
 */
final case class Registration[+T] private (
    sparkClass: Class[_],
    forms: Seq[String],
    limit: String,
    canFail: Expression => Boolean,
    translate: Expression => Option[T]) {

  /** With more forms that Spark turns into this one. */
  def also(others: String*): Registration[T] = copy(forms = forms ++ others)
}

object Registration {
  private[functions] def of[E <: Expression, T](form: String, limit: String, canFail: E => Boolean)(
      translate: PartialFunction[E, T])(implicit tag: ClassTag[E]): Registration[T] =
    Registration[T](
      tag.runtimeClass,
      Seq(form).filter(_.nonEmpty),
      limit,
      call => canFail(call.asInstanceOf[E]),
      call => translate.lift(call.asInstanceOf[E]))
}

/** Finds registrations by the class of Spark's expression. One class may have several. */
abstract class Registry[T] {
  def all: Seq[Registration[T]]

  private lazy val byClass: Map[Class[_], Seq[Registration[T]]] = all.groupBy(_.sparkClass)

  def find(call: Expression): Seq[Registration[T]] = byClass.getOrElse(call.getClass, Nil)

  /** Or why the call stays with Spark. */
  def translate(call: Expression): Either[String, T] =
    find(call).iterator
      .flatMap(_.translate(call).iterator)
      .nextOption()
      .toRight(s"${if (find(call).isEmpty) "" else "this form of "}${call.prettyName} is not native")
}
