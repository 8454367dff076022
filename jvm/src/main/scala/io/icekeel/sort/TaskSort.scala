package io.icekeel.sort

import scala.collection.compat._
import scala.jdk.CollectionConverters._

import io.icekeel.feed._
import io.icekeel.pipeline.{BatchRows, Keys, Pipelines, RunningPipeline}
import io.icekeel.proto
import io.icekeel.verify.Tally
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.sql.execution.SortExec
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.types.StructType

/** `inSpark` takes over once the native sort turns a piece down. */
private final class TaskSort(
    keys: Keys,
    limit: Option[proto.GroupLimit],
    inSpark: SortExec,
    terms: FeedTerms,
    spillSize: SQLMetric,
    tasksPastCap: SQLMetric)
    extends Serializable {
  private val schema: StructType = RunningPipeline.schemaOf(keys.input)

  /** Gives rows and carriers. It takes no input until it is asked for one. */
  def apply(rows: Iterator[InternalRow]): Iterator[InternalRow] =
    Iterator
      .single(Piece.all(rows, schema))
      .flatMap(if (terms.verified.includesThisTask) verified else sorted(_, limit))

  private def sorted(pieces: Iterator[Piece], limit: Option[proto.GroupLimit]): Iterator[InternalRow] = {
    val sort = proto.Sort.newBuilder
      .addAllColumns(keys.nativeColumns.asJava)
      .addAllKeys(keys.nativeKeys.asJava)
      .setScratch(Pipelines.scratch)
    limit.foreach(sort.setLimit)
    new FedStage(keys.stage(proto.Operator.newBuilder.setSort(sort), keys.input), terms, tasksPastCap)
      .drain(pieces, spillSize)(rows => inSpark.createSorter().sort(rows.map(_.asInstanceOf[UnsafeRow])))
  }

  /** It drops no rows, so that they can be tallied. */
  private def verified(pieces: Iterator[Piece]): Iterator[InternalRow] = {
    val (tally, rowsOf) = (Tally.ofRow(schema), new BatchRows(schema))
    var (taken, gave) = (Tally(), Tally())
    sorted(pieces.tapEach(_.rows.foreach(taken += tally(_))), None)
      .tapEach(BatchedRows.unpacked(_, rowsOf).foreach(gave += tally(_))) ++ {
      gave.verify(taken, "a sort")
      Iterator.empty
    }
  }
}
