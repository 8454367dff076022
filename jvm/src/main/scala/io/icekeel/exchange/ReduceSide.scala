package io.icekeel.exchange

import scala.collection.compat._
import scala.jdk.CollectionConverters._

import io.icekeel.feed._
import io.icekeel.jni.RowBuffer
import io.icekeel.pipeline.{BatchRows, Keys, RunningPipeline}
import io.icekeel.proto
import io.icekeel.spark.SparkInternals
import io.icekeel.verify.Tally
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, UnsafeRow}
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.types.StructType

/** Turns a task's records back into rows and carriers. It joins small frames into one batch. */
private final class ReduceSide(
    output: Seq[Attribute],
    columns: Seq[proto.Field],
    terms: FeedTerms,
    recordsRead: SQLMetric,
    tasksPastCap: SQLMetric)
    extends Serializable {

  def apply(records: Iterator[InternalRow]): Iterator[InternalRow] = new Task().run(records)

  private final class Task {
    private val schema: StructType = RunningPipeline.schemaOf(output)
    private val rowsOf: BatchRows = new BatchRows(schema)
    private val batchBytes: Long = terms.memory.ofExecutor.shuffledBatchBytes
    private lazy val tallyOf: InternalRow => Tally = Tally.ofRow(schema)
    private val native: FedStage = {
      val work =
        proto.Operator.newBuilder.setFromFrames(proto.FromFrames.newBuilder.addAllColumns(columns.asJava))
      new FedStage(Keys.none(Records.Columns).stage(work, output), terms, tasksPastCap)
    }

    private val frames: RowBuffer = new RowBuffer(Records.Columns.size)
    private var areTallied: Boolean = false
    private var heldRows: Int = 0
    private var heldBytes: Long = 0

    /** Of the rows from the map tasks that were verified. */
    private var sent: Tally = Tally()
    private var received: Tally = Tally()

    /** Spark counts records, and people expect rows. */
    private var uncounted: Long = 0

    def run(records: Iterator[InternalRow]): Iterator[InternalRow] =
      records.flatMap(take) ++ flush() ++ finish()

    private def take(record: InternalRow): Iterator[InternalRow] = Records.kindOf(record) match {
      case Records.Frame if areTallied == Records.isTallied(record) => hold(record)
      case Records.Frame => flush() ++ hold(record)
      case Records.Row =>
        val row = record.getStruct(1, schema.size)
        if (Records.isTallied(record)) received += tallyOf(row)
        Iterator.single(row)
      case _ =>
        sent += Records.tallyIn(record)
        uncounted -= 1
        Iterator.empty
    }

    private def hold(record: InternalRow): Iterator[InternalRow] = {
      val frame = record.getUTF8String(1)
      frames.append(record.asInstanceOf[UnsafeRow])
      areTallied = Records.isTallied(record)
      heldRows += Records.rowsOf(frame)
      heldBytes += Records.weightOf(frame)
      uncounted += Records.rowsOf(frame) - 1
      if (frames.isFull || heldRows >= ReduceSide.RowsPerBatch || heldBytes >= batchBytes) flush()
      else Iterator.empty
    }

    private def flush(): Iterator[InternalRow] =
      if (frames.isEmpty) Iterator.empty
      else {
        val piece = new Piece.Buffered(frames)
        val batches = native
          .offer(piece)
          .getOrElse(piece.rows.map(record => FrameVector.batchOf(record.getBinary(1), schema)))
          .tapEach(batch => if (areTallied) rowsOf(batch).foreach(received += tallyOf(_)))
        batches.map[InternalRow](new BatchCarrier(_)) ++ {
          frames.clear()
          heldRows = 0
          heldBytes = 0
          Iterator.empty
        }
      }

    private def finish(): Iterator[InternalRow] = {
      received.verify(sent, "a shuffle")
      recordsRead.add(uncounted.max(0))
      SparkInternals.addShuffleRecordsRead(uncounted.max(0))
      native.finish().map(new BatchCarrier(_))
    }
  }
}

private object ReduceSide {
  private val RowsPerBatch: Int = 4096
}
