package io.icekeel.pipeline

import java.util.concurrent.Executor

import scala.annotation.tailrec
import scala.util.control.NonFatal

import io.icekeel.jni.{NativeBatch, NativePipeline, ReadBridge, RowBuffer}
import io.icekeel.proto.{Leftover, Operator, Step, TaskBudget}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Add, Attribute, EvalMode, Literal, UnsafeRow}
import org.apache.spark.sql.types.{StructField, StructType}
import org.apache.spark.sql.vectorized.ColumnarBatch

/** Pulls a pipeline's batches for Spark, and has Spark's expressions answer whatever its stages doubt. */
final class RunningPipeline(
    budget: TaskBudget,
    plan: Operator,
    source: StructType,
    stages: Seq[NativeStage],
    bridge: ReadBridge,
    stack: Executor)
    extends AutoCloseable {
  private val schemas: Seq[StructType] = stages.map(stage => RunningPipeline.schemaOf(stage.asked)) :+
    stages.lastOption.fold(source)(stage => RunningPipeline.schemaOf(stage.output))
  private val answers: IndexedSeq[Answers] = stages.indices.map(new Answers(_))
  private val native: NativePipeline = new NativePipeline(budget, plan, schemas.toArray, bridge, stack)
  private var step: Step = Step.getDefaultInstance
  private var hasEnded: Boolean = false

  /** Runs until it has a batch or a leftover, needs input, or has ended. */
  @tailrec
  def advance(): Unit = {
    step = if (hasEnded) step.toBuilder.clearKind.clearLeftover.build else native.advance()
    step.getKind match {
      case Step.Kind.KIND_OUTPUT | Step.Kind.KIND_NEEDS_INPUT =>
      case Step.Kind.KIND_LEFT_TO_JAVA => if (step.getLeftover.getIsWholeTask) end()
      // Spark closes a reader only with its task, which may run thousands under a `coalesce`.
      case Step.Kind.KIND_ENDED => end()
      case Step.Kind.KIND_IN_DOUBT =>
        answers(step.getStage).give(native.batch)
        advance()
      case Step.Kind.KIND_SUM_OVERFLOWED =>
        // Spark raises the error, in the words of its release.
        Add(Literal(Long.MaxValue), Literal(1L), EvalMode.ANSI).eval()
        throw new IllegalStateException("Spark let an ANSI sum overflow")
      case other => throw new IllegalStateException(s"A pipeline stopped with $other")
    }
  }

  def offer(rows: RowBuffer): Unit = native.offer(rows)

  def offer(batch: NativeBatch, columns: Array[Int]): Unit = native.offer(batch, columns)

  def endInput(): Unit = native.endInput()

  /** Valid until the next step. */
  def batch: Option[ColumnarBatch] = if (step.hasBatch) Some(native.batch) else None

  def leftover: Option[Leftover] = Some(step).filter(_.hasLeftover).map(_.getLeftover)

  /** The batch's place among the scan's splits, if its rows come from one. */
  def split: Option[Int] = Some(step.getBatch).filter(_.hasSplit).map(_.getSplit)

  /** The total so far, under a name that `native/pipeline` gives. */
  def metric(name: String): Long = if (step.getMetricsCount == 0) 0 else step.getMetricsOrThrow(name)

  private def end(): Unit = {
    hasEnded = true
    close()
  }

  override def close(): Unit = native.close()

  /** Most tasks have no doubts, so they generate no code for them. */
  private final class Answers(stage: Int) {
    private lazy val answer: InternalRow => UnsafeRow = stages(stage).answerer()
    private lazy val rowsOf: BatchRows = new BatchRows(schemas(stage))
    private lazy val buffer: RowBuffer = new RowBuffer(0)

    /** It stops before a row that fails, since a limit may never reach it. The stage then asks again. */
    def give(doubted: ColumnarBatch): Unit = {
      val rows = rowsOf(doubted)
      try while (rows.hasNext && !buffer.isFull) buffer.append(answer(rows.next()))
      catch { case NonFatal(_) if !buffer.isEmpty => }
      native.answer(stage, buffer)
    }
  }
}

object RunningPipeline {
  def schemaOf(columns: Seq[Attribute]): StructType =
    StructType(columns.map(column => StructField(column.name, column.dataType)))
}
