package io.icekeel.feed

import scala.collection.compat._

import io.icekeel.LargeStack
import io.icekeel.functions.Wire
import io.icekeel.proto.Leftover
import io.icekeel.spark.SparkInternals
import org.apache.spark.sql.catalyst.InternalRow
import io.icekeel.pipeline.{BatchRows, NativeStage, Pipelines, RunningPipeline}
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
    running.leftover.foreach(noteRefusal)
    Option.when(running.leftover.isEmpty)(outputOf(running))
  }

  private def noteRefusal(leftover: Leftover): Unit = {
    if (leftover.getIsWholeTask) pipeline = None
    if (!hasBeenRefused) {
      terms.net.enter(leftover, "Spark's own shuffle, sort or aggregate")
      tasksPastCap.add(1)
    }
    hasBeenRefused = true
  }

  /** Whatever it still holds, up to a refusal. */
  def finish(): Iterator[ColumnarBatch] = pipeline.iterator.flatMap { running =>
    running.endInput()
    running.advance()
    outputOf(running)
  }

  /**
   * Runs a stage that gives nothing until its input ends, and gives carriers. Once the stage is refused
   * memory, `inSpark` takes what it still holds and all the rest, as `UnsafeRow`s.
   */
  def drain(pieces: Iterator[Piece], spillSize: SQLMetric)(
      inSpark: Iterator[InternalRow] => Iterator[InternalRow]): Iterator[InternalRow] = {
    def held: Iterator[InternalRow] = {
      val rowsOf = new BatchRows(RunningPipeline.schemaOf(stage.output))
      finish().flatMap(rowsOf(_))
    }
    val rows = pieces.find(offer(_).isEmpty) match {
      case Some(refused) => inSpark(held ++ refused.rows ++ pieces.flatMap(_.rows))
      case None =>
        finish().map[InternalRow](new BatchCarrier(_)) ++ pipeline
          .flatMap(_.leftover)
          .filterNot(_.getIsWholeTask)
          .iterator
          .flatMap { late =>
            noteRefusal(late)
            inSpark(held)
          }
    }
    rows ++ {
      for (spilled <- pipeline.map(_.metric("bytes_spilled"))) {
        spillSize.add(spilled)
        SparkInternals.addSpilledBytes(spilled)
      }
      Iterator.empty
    }
  }

  private def outputOf(running: RunningPipeline): Iterator[ColumnarBatch] =
    Iterator.iterate(running.batch) { _ => running.advance(); running.batch }.takeWhile(_.nonEmpty).map(_.get)
}

object FedStage {
  def pastCapMetric(context: SparkContext): SQLMetric =
    SQLMetrics.createMetric(context, "tasks left to Spark at the memory cap")
}
