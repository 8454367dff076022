package io.icekeel.pipeline

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression, UnsafeProjection, UnsafeRow}

/** A stage that gives each row once for each of its projections. */
trait ProjectingStage extends Stage {
  def projections: Seq[Seq[Expression]]

  /** What the native stage computes, as Spark works it out. */
  def computed: Seq[Expression]

  override def answerer(): InternalRow => UnsafeRow = {
    val project = UnsafeProjection.create(computed, asked)
    project(_)
  }

  /** Takes rows of `columns`. Each row that it gives is valid until the next. */
  def projector(columns: Seq[Attribute]): InternalRow => Iterator[UnsafeRow] = {
    val projectors = projections.map(UnsafeProjection.create(_, columns))
    row => projectors.iterator.map(_(row))
  }

  override def inSpark: StageInSpark = {
    val (rowsOf, project) = (new BatchRows(RunningPipeline.schemaOf(input)), projector(input))
    batches => RowBatch.grouped(batches.flatMap(rowsOf(_)).flatMap(project), RunningPipeline.schemaOf(output))
  }
}
