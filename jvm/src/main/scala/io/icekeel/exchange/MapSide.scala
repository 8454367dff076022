package io.icekeel.exchange

import scala.collection.compat._
import scala.collection.mutable
import scala.jdk.CollectionConverters._

import io.icekeel.feed.{FedStage, FeedTerms, Piece}
import io.icekeel.pipeline.{Keys, RunningPipeline}
import io.icekeel.proto
import io.icekeel.spark.SparkInternals
import io.icekeel.verify.Tally
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.vectorized.ColumnarBatch

/** Turns a task's rows into records, each with its partition. `density` is for AQE. */
private final class MapSide(
    keys: Keys,
    routing: Routing,
    terms: FeedTerms,
    density: Option[Density],
    recordsWritten: SQLMetric,
    tasksPastCap: SQLMetric)
    extends Serializable {
  private type Routed = Product2[Int, InternalRow]

  def apply(rows: Iterator[InternalRow]): Iterator[Routed] = new Task().run(rows)

  private final class Task {
    private val schema: StructType = RunningPipeline.schemaOf(keys.input)
    private val isTallied: Boolean = terms.verified.includesThisTask
    private val records: Records = new Records(isTallied)
    private val tallies: mutable.Map[Int, Tally] = mutable.Map.empty
    private val gauge: Option[Density#Gauge] = density.map(shared => new shared.Gauge(schema))
    private lazy val partitionOf: InternalRow => Int = routing.inSpark(keys.input)
    private lazy val tallyOf: InternalRow => Tally = Tally.ofRow(schema)
    private val native: FedStage = {
      val frames =
        proto.ToFrames.newBuilder.addAllColumns(keys.nativeColumns.asJava).addAllKeys(keys.nativeKeys.asJava)
      val work = proto.Operator.newBuilder.setToFrames(routing.describe(frames))
      // The stage gives each frame's partition and its bytes, which are of a record's types.
      new FedStage(keys.stage(work, Records.Columns), terms, tasksPastCap)
    }

    /** Spark counts records, and people expect rows. */
    private var uncounted: Long = 0

    def run(rows: Iterator[InternalRow]): Iterator[Routed] =
      Piece.all(rows, schema).flatMap(send) ++ native.finish().flatMap(framesOf) ++ finish()

    private def send(piece: Piece): Iterator[Routed] = {
      if (isTallied) piece.rows.foreach { row =>
        val partition = partitionOf(row)
        tallies(partition) = tallies.getOrElse(partition, Tally()) + tallyOf(row)
      }
      native.offer(piece) match {
        case Some(batches) => batches.flatMap(framesOf)
        case None => piece.rows.map(row => (partitionOf(row), records.row(row.asInstanceOf[UnsafeRow])))
      }
    }

    private def framesOf(batch: ColumnarBatch): Iterator[Routed] =
      Iterator.range(0, batch.numRows).map { place =>
        val frame = batch.column(1).getUTF8String(place)
        val record = records.frame(frame)
        uncounted += Records.rowsOf(frame) - 1
        gauge.foreach(_.show(record))
        (batch.column(0).getInt(place), record)
      }

    private def finish(): Iterator[Routed] = {
      gauge.foreach(_.finish())
      val more = (uncounted - tallies.size).max(0)
      recordsWritten.add(more)
      SparkInternals.addShuffleRecordsWritten(more)
      tallies.iterator.map { case (partition, tally) => (partition, records.tally(tally)) }
    }
  }
}
