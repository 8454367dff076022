package io.icekeel.pipeline

import scala.jdk.CollectionConverters._

import io.icekeel.functions.Expressions
import io.icekeel.functions.Expressions.allOf
import io.icekeel.proto
import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression}
import org.apache.spark.sql.execution.{ExpandExec, SparkPlan}

/** Gives each row several times, as grouping sets and several distinct aggregates need. */
final case class ExpandStage(
    input: Seq[Attribute],
    projections: Seq[Seq[Expression]],
    output: Seq[Attribute],
    computed: Seq[Expression],
    native: proto.Projection)
    extends ProjectingStage {
  override def operator: proto.Operator = proto.Operator.newBuilder.setProject(native).build

  override def describe: String = s"IcekeelExpand(${projections.size})"

  override def asSparkPlan(child: SparkPlan): SparkPlan = ExpandExec(projections, output, child)
}

object ExpandStage {

  /** Or why it stays with Spark. */
  def of(
      input: Seq[Attribute],
      projections: Seq[Seq[Expression]],
      output: Seq[Attribute]): Either[String, ExpandStage] = {
    val expressions = new Expressions(input)
    allOf(projections.map(columns => allOf(columns.map(expressions.value)))).map { translated =>
      val distinct = translated.flatten.distinct
      val placeOf = distinct.zipWithIndex.toMap
      val native = proto.Projection.newBuilder.addAllComputed(distinct.asJava)
      for (columns <- translated)
        native.addOutputsBuilder.addAllColumns(
          columns.map(column => Int.box(input.size + placeOf(column))).asJava)
      val computed = distinct.map(translated.flatten.zip(projections.flatten).toMap)
      ExpandStage(input, projections, output, computed, native.build)
    }
  }
}
