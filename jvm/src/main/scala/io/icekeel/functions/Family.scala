package io.icekeel.functions

import scala.reflect.ClassTag
import scala.util.Try

import io.icekeel.functions.Translation.Call
import io.icekeel.proto
import org.apache.spark.sql.catalyst.expressions.{Expression, Literal}
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.types.UTF8String

/** Some related functions, and what their registrations are written with. */
private[functions] abstract class Family {
  def all: Seq[Registration[Translation]]

  protected val Always: Expression => Boolean = _ => true

  protected def function[E <: Expression: ClassTag](
      form: String,
      limit: String = "",
      canFail: E => Boolean = (_: E) => false)(
      translate: PartialFunction[E, Translation]): Registration[Translation] =
    Registration.of[E, Translation](form, limit, canFail)(translate)

  /** For a function that cannot fail, and whose kernel takes its operands as they are. */
  protected def plain[E <: Expression: ClassTag](name: String, form: String): Registration[Translation] =
    function[E](form) { case call => Call(name, call.children) }

  /** For a class that not every Spark has. `names` follow Spark's package of expressions. */
  protected def ifPresent(names: String*)(
      registration: Registration[Translation]): Seq[Registration[Translation]] =
    names.flatMap { name =>
      Try(
        registration.copy(sparkClass =
          Class.forName(s"${classOf[Expression].getPackage.getName}.$name"))).toOption
    }

  protected def hasOneType(call: Expression): Boolean = call.children.map(_.dataType).distinct.size == 1

  protected def isFloating(ty: DataType): Boolean = ty == FloatType || ty == DoubleType

  protected def isDecimal(ty: DataType): Boolean = ty.isInstanceOf[DecimalType]

  protected def isInteger(ty: DataType): Boolean = ty == IntegerType || ty == LongType

  protected def integer(value: Long): proto.Literal = Wire.literal(value, LongType)

  protected def text(value: String): proto.Literal = Wire.literal(UTF8String.fromString(value), StringType)

  /** Matches a constant string. */
  protected object Bytes {
    def unapply(expression: Expression): Option[UTF8String] =
      Some(expression).collect { case Literal(bytes: UTF8String, StringType) => bytes }
  }

  /** Matches a constant string that is UTF-8. */
  protected object Text {
    def unapply(expression: Expression): Option[String] =
      Bytes
        .unapply(expression)
        .filter(bytes => UTF8String.fromString(bytes.toString) == bytes)
        .map(_.toString)
  }

  protected object Integer {
    def unapply(expression: Expression): Option[Long] =
      Some(expression).collect { case Literal(number: Int, IntegerType) => number.toLong }
  }
}
