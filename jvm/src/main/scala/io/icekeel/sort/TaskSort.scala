package io.icekeel.sort

import scala.collection.compat._
import scala.jdk.CollectionConverters._

import io.icekeel.feed._
import io.icekeel.pipeline.{BatchRows, Keys, Pipelines, RunningPipeline}
import io.icekeel.proto
import io.icekeel.spark.SparkInternals
import io.icekeel.verify.Tally
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.sql.execution.SortExec
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.types.StructType

/** Once the native sort turns a piece down, `inSpark` takes what that holds and all the rest. */
private final class TaskSort(
    keys: Keys,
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
      .flatMap(if (terms.verified.includesThisTask) verified else sorted)

  private def sorted(pieces: Iterator[Piece]): Iterator[InternalRow] = {
    val sort = proto.Sort.newBuilder
      .addAllColumns(keys.nativeColumns.asJava)
      .addAllKeys(keys.nativeKeys.asJava)
      .setScratch(Pipelines.scratch)
    val native =
      new FedStage(keys.stage(proto.Operator.newBuilder.setSort(sort), keys.input), terms, tasksPastCap)
    val refused = pieces.find(native.offer(_).isEmpty)
    val batches = native.finish() ++ {
      spillSize.add(native.metric("bytes_spilled"))
      SparkInternals.addSpilledBytes(native.metric("bytes_spilled"))
      Iterator.empty
    }
    refused.fold[Iterator[InternalRow]](batches.map(new BatchCarrier(_))) { piece =>
      val rowsOf = new BatchRows(schema)
      val all = batches.flatMap(rowsOf(_)) ++ piece.rows ++ pieces.flatMap(_.rows)
      inSpark.createSorter().sort(all.map(_.asInstanceOf[UnsafeRow]))
    }
  }

  private def verified(pieces: Iterator[Piece]): Iterator[InternalRow] = {
    val (tally, rowsOf) = (Tally.ofRow(schema), new BatchRows(schema))
    var (taken, gave) = (Tally(), Tally())
    sorted(pieces.tapEach(_.rows.foreach(taken += tally(_))))
      .tapEach(BatchedRows.unpacked(_, rowsOf).foreach(gave += tally(_))) ++ {
      gave.verify(taken, "a sort")
      Iterator.empty
    }
  }
}
