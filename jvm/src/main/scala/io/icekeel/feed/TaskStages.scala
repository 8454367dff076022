package io.icekeel.feed

import io.icekeel.pipeline.{BatchRows, GeneratedCode, Keys, RowBatch, RunningPipeline, Stage, StageChain}
import io.icekeel.proto
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.sql.execution.metric.SQLMetric

/** Runs the stages of a scan over any rows and carriers, and gives such. */
final class TaskStages(
    stages: Seq[Stage],
    generated: Option[GeneratedCode],
    terms: FeedTerms,
    tasksPastCap: SQLMetric)
    extends Serializable {
  private val inSpark: StageChain = new StageChain(stages, generated)

  /** It takes no input until it is asked for a row. */
  def apply(rows: Iterator[InternalRow]): Iterator[InternalRow] =
    Iterator.single(stages.head.input).flatMap { input =>
      val (schema, admit) =
        (
          RunningPipeline.schemaOf(input),
          proto.Operator.newBuilder.setAdmit(proto.Admission.getDefaultInstance))
      val native = new FedStage(Keys.none(input).stage(admit, input), terms, tasksPastCap, stages)
      native.stream(Piece.all(rows, schema)) { rest =>
        val rowsOf = new BatchRows(RunningPipeline.schemaOf(stages.last.output))
        FedStage.carriers(native.finish()) ++
          inSpark(RowBatch.grouped(rest.map(_.asInstanceOf[UnsafeRow]), schema)).flatMap(rowsOf(_))
      }
    }
}
