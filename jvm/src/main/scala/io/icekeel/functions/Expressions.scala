package io.icekeel.functions

import scala.jdk.CollectionConverters._
import scala.util.Try

import io.icekeel.functions.Translation.{Call, NullTest, SameAs}
import io.icekeel.proto
import org.apache.spark.sql.catalyst.expressions.{Attribute, EvalMode, Expression, GetStructField, Literal}

/** Translates Spark's expressions over the columns `input`, or says why they stay with Spark. */
final class Expressions(input: Seq[Attribute]) {
  import Expressions._

  def value(expression: Expression): Translated =
    if (isTooDeep(expression)) Left(s"an expression is more than $MaxChainDepth deep")
    else translate(expression, 0)

  /** For an operand that is only tested for null, which a column of any type can be. */
  def nullable(expression: Expression): Translated =
    value(expression).left.flatMap(why => column(expression, proto.Field.getDefaultInstance).toRight(why))

  private def nullable(expression: Expression, depth: Int): Translated =
    translate(expression, depth).left.flatMap(why =>
      column(expression, proto.Field.getDefaultInstance).toRight(why))

  private def nestedColumn(expression: Expression): Translated = Wire
    .column(expression.dataType)
    .flatMap(column(expression, _).toRight(s"a computed ${expression.dataType.typeName} is not native"))

  private def column(expression: Expression, ty: proto.Field): Option[proto.Expression] = {
    def path(part: Expression): Option[Vector[Int]] = part match {
      case attribute: Attribute =>
        Some(input.indexWhere(_.exprId == attribute.exprId)).filter(_ >= 0).map(Vector(_))
      case field: GetStructField => path(field.child).map(_ :+ field.ordinal)
      case _ => None
    }
    path(expression).map(steps => giving(ty).addAllPath(steps.map(Int.box).asJava).build)
  }

  private def translate(expression: Expression, depth: Int): Translated = {
    lazy val result = Wire.field(expression.dataType)
    def call(function: String, operands: Seq[Translated]): Either[String, proto.Expression.Builder] =
      for (translated <- allOf(operands); ty <- result)
        yield giving(ty).setFunction(function).addAllOperands(translated.asJava)

    expression match {
      case _ if depth >= MaxDepth => Left(s"an expression is more than $MaxDepth deep")
      case _ if SubqueryValue.settles(expression) =>
        Try(Literal(expression.eval(), expression.dataType)).toOption
          .toRight("a constant raises an error")
          .flatMap(translate(_, depth))
      case _: Attribute | _: GetStructField =>
        result.flatMap(column(expression, _).toRight("a field of a computed struct is not native"))
      case Literal(value, ty) => result.map(giving(_).addLiterals(Wire.literal(value, ty)).build)
      case _ =>
        Functions.translate(expression).flatMap {
          case SameAs(other) => translate(other, depth)
          case NullTest(operand) => call("is_null", Seq(nullable(operand, depth + 1))).map(_.build)
          case Call(function, operands, literals, mode, startsWithNested) =>
            val (nested, plain) = operands.splitAt(if (startsWithNested) 1 else 0)
            call(function, nested.map(nestedColumn) ++ plain.map(translate(_, depth + 1)))
              .map(_.addAllLiterals(literals.asJava).setOverflow(Overflows(mode)).build)
              .filterOrElse(
                _.getSerializedSize <= MaxBytes,
                s"an expression takes more than ${MaxBytes >> 20} MiB")
        }
    }
  }
}

object Expressions {
  type Translated = Either[String, proto.Expression]

  /** Well inside protobuf's limit, and the stack's. */
  private val MaxDepth: Int = 40

  /**
   * A chain of `AND` or `OR` is flat in the library. But each task deserialises it, perhaps on a smaller
   * stack than the driver's.
   */
  private val MaxChainDepth: Int = 200

  /** Each task is sent this, and each call with a time zone holds a table of it. */
  private val MaxBytes: Int = 16 << 20

  private val Overflows: Map[EvalMode.Value, proto.Overflow] = Map(
    EvalMode.LEGACY -> proto.Overflow.OVERFLOW_LENIENT,
    EvalMode.ANSI -> proto.Overflow.OVERFLOW_ANSI,
    EvalMode.TRY -> proto.Overflow.OVERFLOW_TRY)

  /** A condition whose every row is left to Spark. */
  def inDoubt: proto.Expression = {
    val flag = proto.Field.newBuilder.setKind(proto.TypeKind.TYPE_KIND_BOOLEAN).build
    giving(flag)
      .setFunction("not_null")
      .addOperands(giving(flag).addLiterals(proto.Literal.getDefaultInstance))
      .build
  }

  /** Every result, or the first reason. */
  def allOf[T](attempts: Seq[Either[String, T]]): Either[String, Seq[T]] =
    attempts.collectFirst { case Left(why) => why }.toLeft(attempts.flatMap(_.toOption))

  def isTooDeep(expression: Expression): Boolean = isDeeperThan(MaxChainDepth, expression)

  private def isDeeperThan(depth: Int, expression: Expression): Boolean =
    depth == 0 || expression.children.exists(isDeeperThan(depth - 1, _))

  private def giving(ty: proto.Field): proto.Expression.Builder = proto.Expression.newBuilder.setResult(ty)
}
