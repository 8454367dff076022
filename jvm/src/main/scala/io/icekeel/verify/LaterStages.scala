package io.icekeel.verify

import io.icekeel.pipeline.{FilterStage, ProjectingStage, Stage}
import org.apache.spark.sql.catalyst.expressions.{Attribute, UnsafeRow}

/** The projections and filters after a scan's own filter, row by row on Spark's expressions. */
final class LaterStages(stages: Seq[Stage]) {
  def isEmpty: Boolean = stages.isEmpty

  /** Of the rows that it makes of rows of `columns`. A filter here drops no column. */
  def output(columns: Seq[Attribute]): Seq[Attribute] =
    stages.collect { case stage: ProjectingStage => stage.output }.lastOption.getOrElse(columns)

  /** Takes rows of `columns`. Each row that it gives is valid until the next. */
  def over(columns: Seq[Attribute]): UnsafeRow => Iterator[UnsafeRow] = {
    val steps = stages.indices.map { place =>
      val input = new LaterStages(stages.take(place)).output(columns)
      stages(place) match {
        case filter: FilterStage =>
          val answer = filter.copy(input = input).answerer()
          (row: UnsafeRow) => Iterator.single(row).filter(answer(_).getBoolean(0))
        case other => other.asInstanceOf[ProjectingStage].projector(input)
      }
    }
    row => steps.foldLeft(Iterator.single(row))(_.flatMap(_))
  }
}
