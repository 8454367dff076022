package io.icekeel.pipeline

import scala.jdk.CollectionConverters._

import io.icekeel.functions.Expressions
import io.icekeel.functions.Expressions.allOf
import io.icekeel.proto
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression, UnsafeProjection, UnsafeRow}
import org.apache.spark.sql.execution.{ExpandExec, SparkPlan}

/**
 * Gives each row once for each projection, as grouping sets and several distinct aggregates need.
 *
 * @param computed
 *   what `native` computes, as Spark works it out
 */
final case class ExpandStage(
    input: Seq[Attribute],
    projections: Seq[Seq[Expression]],
    output: Seq[Attribute],
    computed: Seq[Expression],
    native: proto.Projection)
    extends Stage {
  override def operator: proto.Operator = proto.Operator.newBuilder.setProject(native).build

  override def describe: String = s"IcekeelExpand(${projections.size})"

  override def answerer(): InternalRow => UnsafeRow = UnsafeProjection.create(computed, input).apply(_)

  /** Takes rows of `columns`. Each row that it gives is valid until the next. */
  def expander(columns: Seq[Attribute]): InternalRow => Iterator[UnsafeRow] = {
    val projectors = projections.map(UnsafeProjection.create(_, columns))
    row => projectors.iterator.map(_(row))
  }

  override def inSpark: StageInSpark = {
    val (rowsOf, expand) = (new BatchRows(RunningPipeline.schemaOf(input)), expander(input))
    batches => RowBatch.grouped(batches.flatMap(rowsOf(_)).flatMap(expand), RunningPipeline.schemaOf(output))
  }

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
