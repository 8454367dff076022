package io.icekeel.feed

import scala.collection.compat._

import io.icekeel.LargeStack
import io.icekeel.functions.Wire
import io.icekeel.pipeline.{BatchRows, NativeStage, Pipelines, RunningPipeline}
import io.icekeel.proto.Leftover
import io.icekeel.spark.SparkInternals
import org.apache.spark.{SparkContext, TaskContext}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}
import org.apache.spark.sql.vectorized.ColumnarBatch

/**
 * One task's native stage, fed with pieces. Spark's own code must see to a piece that it turns down, which is
 * every piece on an executor without the library. Any `later` stages take its batches.
 */
final class FedStage(
    stage: NativeStage,
    terms: FeedTerms,
    tasksPastCap: SQLMetric,
    later: Seq[NativeStage] = Nil)
    extends AutoCloseable {
  private val stages: Seq[NativeStage] = stage +: later

  private var pipeline: Option[RunningPipeline] = Option.when(terms.library.failure.isEmpty) {
    val source = RunningPipeline.schemaOf(stage.input)
    val isDeep =
      (stage.input ++ stage.output).exists(column => Wire.depth(column.dataType) > LargeStack.ShallowDepth)
    val running =
      new RunningPipeline(
        terms.memory.ofTask,
        Pipelines.fed(stages),
        source,
        stages,
        null,
        LargeStack.ifNeeded(isDeep))
    TaskContext.get().addTaskCompletionListener[Unit](_ => running.close())
    running
  }

  private var refusal: Option[Leftover] = None
  private var hasUsedNet: Boolean = false

  /** None if it took no row of the piece. Otherwise the batches must be used up before the next call. */
  def offer(piece: Piece): Option[Iterator[ColumnarBatch]] = {
    val batches = attempt(piece)
    if (batches.isEmpty) noteRefusal()
    batches
  }

  /** As `offer`, where a refusal need not be a use of the net. */
  def attempt(piece: Piece): Option[Iterator[ColumnarBatch]] =
    pipeline.filter { running => piece.offerTo(running); advance(running) }.map(outputOf)

  /** For a stage that has been offered nothing yet. */
  def isOpen: Boolean = pipeline.exists(advance)

  /** False if it was refused. */
  private def advance(running: RunningPipeline): Boolean = {
    running.advance()
    refusal = running.leftover
    if (refusal.exists(_.getIsWholeTask)) pipeline = None
    refusal.isEmpty
  }

  /** Counts the last step as a use of the net, if it was refused. */
  def noteRefusal(): Unit = for (leftover <- refusal if !hasUsedNet) {
    hasUsedNet = true
    FedStage.enterNet(leftover, terms, tasksPastCap)
  }

  /** Whatever it still holds, up to a refusal. */
  def finish(): Iterator[ColumnarBatch] = pipeline.iterator.flatMap { running =>
    running.endInput()
    advance(running)
    outputOf(running)
  }

  /** Of the last batch, for a stage that divides its rows. */
  def part: Option[Int] = pipeline.flatMap(_.split)

  /**
   * Runs a stage that gives nothing until its input ends, and gives carriers. Once the stage is refused
   * memory, `inSpark` takes what it still holds and all the rest, as `UnsafeRow`s.
   */
  def drain(pieces: Iterator[Piece], spillSize: SQLMetric)(
      inSpark: Iterator[InternalRow] => Iterator[InternalRow]): Iterator[InternalRow] = {
    def wasRefusedLate: Boolean = pipeline.nonEmpty && refusal.nonEmpty
    def held: Iterator[InternalRow] = {
      val rowsOf = new BatchRows(RunningPipeline.schemaOf(stage.output))
      (finish() ++ (if (wasRefusedLate) finish() else Iterator.empty)).flatMap(rowsOf(_))
    }
    val rows = pieces.find(offer(_).isEmpty) match {
      case Some(refused) => inSpark(held ++ refused.rows ++ pieces.flatMap(_.rows))
      case None =>
        FedStage.carriers(finish()) ++ (if (wasRefusedLate) { noteRefusal(); inSpark(held) }
                                        else Iterator.empty)
    }
    rows ++ { noteSpill(spillSize); Iterator.empty }
  }

  /**
   * Runs a stage that gives rows as it goes, and gives carriers. Once the stage is refused memory, `inSpark`
   * takes the rest, which may be nothing. The stage's input has then not been ended for it.
   */
  def stream(pieces: Iterator[Piece])(
      inSpark: Iterator[InternalRow] => Iterator[InternalRow]): Iterator[InternalRow] = {
    var refused: Option[Piece] = None
    val taken = pieces.map(piece => offer(piece).orElse { refused = Some(piece); None }).takeWhile(_.nonEmpty)
    FedStage.carriers(taken.flatMap(_.get) ++ (if (refused.isEmpty) finish() else Iterator.empty)) ++ {
      noteRefusal()
      if (pipeline.nonEmpty && refusal.isEmpty) Iterator.empty
      else inSpark(refused.iterator.flatMap(piece => piece.rows ++ pieces.flatMap(_.rows)))
    }
  }

  def noteSpill(spillSize: SQLMetric): Unit = for (spilled <- pipeline.map(_.metric("bytes_spilled"))) {
    spillSize.add(spilled)
    SparkInternals.addSpilledBytes(spilled)
  }

  override def close(): Unit = pipeline.foreach(_.close())

  private def outputOf(running: RunningPipeline): Iterator[ColumnarBatch] =
    Iterator.iterate(running.batch) { _ => advance(running); running.batch }.takeWhile(_.nonEmpty).map(_.get)
}

object FedStage {
  def pastCapMetric(context: SparkContext): SQLMetric =
    SQLMetrics.createMetric(context, "tasks left to Spark at the memory cap")

  def enterNet(refusal: Leftover, terms: FeedTerms, tasksPastCap: SQLMetric): Unit = {
    terms.net.enter(refusal, "Spark's own shuffle, sort, join or aggregate")
    tasksPastCap.add(1)
  }

  def carriers(batches: Iterator[ColumnarBatch]): Iterator[InternalRow] = batches.map(new BatchCarrier(_))
}
