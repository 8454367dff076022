package io.icekeel.exchange

import java.io.{DataOutputStream, OutputStream}

import io.icekeel.pipeline.BatchRows
import io.icekeel.spark.SparkInternals
import org.apache.spark.SparkContext
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.sql.types.StructType
import org.apache.spark.util.LongAccumulator

/**
 * How much smaller frames are than Spark's rows, once the shuffle has compressed both. AQE sizes a write's
 * tasks, and so its files, by a number of shuffled bytes that is meant for rows. It chooses what to broadcast
 * by the size of the rows before compression.
 */
private final class Density(context: SparkContext) extends Serializable {
  private val asFrames: LongAccumulator = context.longAccumulator
  private val asRows: LongAccumulator = context.longAccumulator
  private val plainFrames: LongAccumulator = context.longAccumulator
  private val plainRows: LongAccumulator = context.longAccumulator

  /** Of frames that are not compressed. On the driver, once they are written. */
  def inRows(bytesOfFrames: Long): Long =
    if (plainFrames.sum == 0) bytesOfFrames
    else (bytesOfFrames.toDouble * plainRows.sum / plainFrames.sum).toLong

  /** On the driver, once the frames are written. */
  def inFrames(bytesOfRows: Long): Long =
    if (asRows.sum == 0) bytesOfRows else (bytesOfRows.toDouble * asFrames.sum / asRows.sum).toLong.max(1)

  /** Weighs some of one task's frames both ways. */
  final class Gauge(schema: StructType) {
    private val rowsOf: BatchRows = new BatchRows(schema)
    private val (frames, rows) = (weighing(asFrames), weighing(asRows))
    private var unweighedBytes: Long = 0

    def show(record: UnsafeRow): Unit = {
      if (unweighedBytes >= 0) {
        put(record, frames, plainFrames)
        rowsOf(FrameVector.batchOf(record.getBinary(1), schema)).foreach(row =>
          put(row.asInstanceOf[UnsafeRow], rows, plainRows))
        unweighedBytes -= Density.OneIn * record.getSizeInBytes
      }
      unweighedBytes += record.getSizeInBytes
    }

    def finish(): Unit = Seq(frames, rows).foreach(_.close())

    /** As Spark's serializer does. */
    private def put(row: UnsafeRow, stream: DataOutputStream, plain: LongAccumulator): Unit = {
      plain.add(row.getSizeInBytes.toLong)
      stream.writeInt(row.getSizeInBytes)
      stream.write(row.getBytes)
    }

    private def weighing(total: LongAccumulator): DataOutputStream =
      new DataOutputStream(SparkInternals.compressAsShuffle(new OutputStream {
        override def write(byte: Int): Unit = total.add(1L)

        override def write(bytes: Array[Byte], offset: Int, length: Int): Unit = total.add(length.toLong)
      }))
  }
}

private object Density {
  private val OneIn: Long = 128
}
