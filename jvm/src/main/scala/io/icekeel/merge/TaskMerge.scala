package io.icekeel.merge

import scala.collection.compat._

import io.icekeel.feed.{BatchedRows, FedStage, FeedTerms, Piece}
import io.icekeel.pipeline.{BatchRows, Keys, Pipelines, RunningPipeline}
import io.icekeel.proto
import io.icekeel.verify.MergeCheck
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.types.StructType

/** Gives each of a task's groups once, as rows and carriers. It takes no input until it is asked for one. */
private final class TaskMerge(
    partials: Partials,
    native: proto.Aggregation,
    terms: FeedTerms,
    metrics: Map[String, SQLMetric])
    extends Serializable {
  private val schema: StructType = RunningPipeline.schemaOf(partials.columns)
  private val inSpark: MergeInSpark = new MergeInSpark(partials)

  def apply(rows: Iterator[InternalRow]): Iterator[InternalRow] = {
    val sections = BatchedRows.sections(rows).map(Piece.all(_, schema))
    BatchedRows.counted(
      sections.flatMap(if (terms.verified.includesThisTask) verified else merged),
      metrics("numOutputRows"))
  }

  private def merged(pieces: Iterator[Piece]): Iterator[InternalRow] = {
    val merge = proto.Merge.newBuilder.setAggregation(native).setScratch(Pipelines.scratch)
    val stage =
      Keys.none(partials.columns).stage(proto.Operator.newBuilder.setMerge(merge), partials.columns)
    new FedStage(stage, terms, metrics("tasksPastCap")).drain(pieces, metrics("spillSize"))(inSpark(_))
  }

  private def verified(pieces: Iterator[Piece]): Iterator[InternalRow] = {
    val (check, rowsOf) = (new MergeCheck(partials), new BatchRows(schema))
    merged(pieces.tapEach(_.rows.foreach(check.addPartial)))
      .tapEach(BatchedRows.unpacked(_, rowsOf).foreach(check.verifyGroup)) ++ {
      check.finish()
      Iterator.empty
    }
  }
}
