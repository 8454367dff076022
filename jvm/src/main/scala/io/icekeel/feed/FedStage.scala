package io.icekeel.feed

import scala.collection.compat._

import io.icekeel.LargeStack
import io.icekeel.functions.Wire
import io.icekeel.pipeline.{NativeStage, Pipelines, RunningPipeline}
import org.apache.spark.{SparkContext, TaskContext}
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}
import org.apache.spark.sql.vectorized.ColumnarBatch

/**
 * One task's native stage, fed with pieces. Spark's own code must see to a piece that it turns down, which is
 * every piece on an executor without the library.
 */
final class FedStage(stage: NativeStage, terms: FeedTerms, tasksPastCap: SQLMetric) {
  private var pipeline: Option[RunningPipeline] = Option.when(terms.library.failure.isEmpty) {
    val source = RunningPipeline.schemaOf(stage.input)
    val isDeep =
      (stage.input ++ stage.output).exists(column => Wire.depth(column.dataType) > LargeStack.ShallowDepth)
    val running = new RunningPipeline(
      terms.memory.ofTask,
      Pipelines.fed(stage),
      source,
      Seq(stage),
      null,
      LargeStack.ifNeeded(isDeep))
    TaskContext.get().addTaskCompletionListener[Unit](_ => running.close())
    running
  }
  private var hasBeenRefused: Boolean = false

  /** None if it took no row of the piece. Otherwise the batches must be used up before the next call. */
  def offer(piece: Piece): Option[Iterator[ColumnarBatch]] = pipeline.flatMap { running =>
    piece.offerTo(running)
    running.advance()
    for (leftover <- running.leftover) {
      if (leftover.getIsWholeTask) pipeline = None
      if (!hasBeenRefused) {
        terms.net.enter(leftover, "Spark's own shuffle or sort")
        tasksPastCap.add(1)
      }
      hasBeenRefused = true
    }
    Option.when(running.leftover.isEmpty)(outputOf(running))
  }

  /** Whatever it still holds. */
  def finish(): Iterator[ColumnarBatch] = pipeline.iterator.flatMap { running =>
    running.endInput()
    running.advance()
    outputOf(running)
  }

  def metric(name: String): Long = pipeline.fold(0L)(_.metric(name))

  private def outputOf(running: RunningPipeline): Iterator[ColumnarBatch] =
    Iterator.iterate(running.batch) { _ => running.advance(); running.batch }.takeWhile(_.nonEmpty).map(_.get)
}

object FedStage {
  def pastCapMetric(context: SparkContext): SQLMetric =
    SQLMetrics.createMetric(context, "tasks left to Spark at the memory cap")
}
