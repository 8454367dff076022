package io.icekeel.join

import scala.collection.compat._
import scala.jdk.CollectionConverters._

import io.icekeel.LargeStack
import io.icekeel.functions.Expressions.allOf
import io.icekeel.functions.Wire
import io.icekeel.pipeline.{Keys, NativeStage, Pipelines, ProjectStage, RunningPipeline}
import io.icekeel.proto
import org.apache.spark.sql.catalyst.expressions.{
  Alias,
  Attribute,
  AttributeReference,
  Expression,
  NamedExpression
}
import org.apache.spark.sql.types.{BooleanType, StructType}

/**
 * One side of a join. Its keys are among its `columns`, since `keying` first adds those that are computed.
 */
final case class JoinSide(
    input: Seq[Attribute],
    keying: Option[ProjectStage],
    keys: Seq[Attribute],
    native: proto.JoinSide) {
  val columns: Seq[Attribute] = keying.fold(input)(_.output)

  /** Follows the columns of the rows that a table gives back. */
  val wasMatched: Attribute = AttributeReference("wasMatched", BooleanType, nullable = false)()

  def schema: StructType = RunningPipeline.schemaOf(columns)

  def holding(table: Long, canBeDivided: Boolean): NativeStage = {
    val hold = proto.Hold.newBuilder.setTable(table).setSide(native).setCanBeDivided(canBeDivided)
    Keys.none(columns).stage(proto.Operator.newBuilder.setHold(hold), columns :+ wasMatched)
  }

  def dividing(level: Int): NativeStage = {
    val divide = proto.Divide.newBuilder.setSide(native).setLevel(level).setScratch(Pipelines.scratch)
    Keys.none(columns).stage(proto.Operator.newBuilder.setDivide(divide), columns)
  }
}

object JoinSide {

  /** Or why the join stays with Spark. */
  def of(input: Seq[Attribute], keys: Seq[Expression]): Either[String, JoinSide] = {
    val named: Seq[NamedExpression] = keys.map {
      case column: Attribute => column
      case computed => Alias(computed, "key")()
    }
    val computed = named.filterNot(_.isInstanceOf[Attribute])
    val columns = input ++ computed.map(_.toAttribute)
    for {
      _ <- allOf(keys.map(key => Wire.field(key.dataType)))
      _ <- Either.cond(
        input.forall(column => Wire.depth(column.dataType) <= LargeStack.ShallowDepth),
        (),
        s"a column is nested more than ${LargeStack.ShallowDepth} deep")
      fields <- allOf(columns.map(column => Wire.column(column.dataType)))
      keying <- allOf(Option.when(computed.nonEmpty)(ProjectStage.of(input, input ++ computed)).toList)
    } yield {
      val places = named.map(key => Int.box(columns.indexWhere(_.exprId == key.exprId)))
      val native = proto.JoinSide.newBuilder.addAllColumns(fields.asJava).addAllKeys(places.asJava)
      JoinSide(input, keying.headOption, places.map(columns(_)), native.build)
    }
  }
}
