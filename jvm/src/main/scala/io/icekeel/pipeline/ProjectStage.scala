package io.icekeel.pipeline

import scala.jdk.CollectionConverters._

import io.icekeel.functions.{Expressions, Wire}
import io.icekeel.functions.Expressions.allOf
import io.icekeel.proto
import org.apache.spark.sql.catalyst.expressions.{Left => _, Right => _, _}
import org.apache.spark.sql.catalyst.expressions.objects.AssertNotNull
import org.apache.spark.sql.execution.{ProjectExec, SparkPlan}
import org.apache.spark.sql.types.BooleanType

/** Computes columns, and passes others on. */
final case class ProjectStage(
    input: Seq[Attribute],
    columns: Seq[NamedExpression],
    computed: Seq[Expression],
    native: proto.Projection)
    extends ProjectingStage {
  override def output: Seq[Attribute] = columns.map(_.toAttribute)

  override def operator: proto.Operator = proto.Operator.newBuilder.setProject(native).build

  override def describe: String =
    columns.filterNot(_.isInstanceOf[Attribute]).mkString("IcekeelProject[", ", ", "]")

  override def projections: Seq[Seq[Expression]] = Seq(columns)

  override def asSparkPlan(child: SparkPlan): SparkPlan = ProjectExec(columns, child)
}

object ProjectStage {

  /** `passed` is the input column that it gives. With none, it gives what it computes. */
  private final case class Column(passed: Option[Attribute], computed: Option[(Expression, proto.Expression)])

  /** Or why the projection stays with Spark. */
  def of(input: Seq[Attribute], columns: Seq[NamedExpression]): Either[String, ProjectStage] = {
    val expressions = new Expressions(input)
    def translate(column: Expression): Either[String, Column] = column match {
      case alias: Alias => translate(alias.child)
      case attribute: Attribute => Right(Column(Some(attribute), None))
      // No function takes a nested value, so it passes by a check that gives only a flag.
      case check @ AssertNotNull(attribute: Attribute, _) if Wire.field(attribute.dataType).isLeft =>
        val flag = check.copy(child = If(IsNull(attribute), Literal(null, BooleanType), Literal(false)))
        expressions.value(flag).map(native => Column(Some(attribute), Some((flag, native))))
      case _ =>
        ZOrderKey
          .translate(column, expressions)
          .getOrElse(expressions.value(column))
          .map(native => Column(None, Some((column, native))))
    }
    allOf(columns.map(translate)).map { translated =>
      val (computed, native) = translated.flatMap(_.computed).unzip
      val placeOf = input.map(_.exprId).zipWithIndex.toMap
      val computedPlaces = translated.scanLeft(input.size)(_ + _.computed.size)
      val places = translated.zip(computedPlaces).map { case (column, place) =>
        Int.box(column.passed.fold(place)(attribute => placeOf(attribute.exprId)))
      }
      val projection = proto.Projection.newBuilder.addAllComputed(native.asJava)
      projection.addOutputsBuilder.addAllColumns(places.asJava)
      ProjectStage(input, columns, computed, projection.build)
    }
  }
}
