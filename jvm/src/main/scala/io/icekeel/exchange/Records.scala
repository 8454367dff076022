package io.icekeel.exchange

import java.nio.ByteBuffer

import io.icekeel.verify.Tally
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeReference, UnsafeRow}
import org.apache.spark.sql.catalyst.expressions.codegen.UnsafeRowWriter
import org.apache.spark.sql.types.{BinaryType, IntegerType}
import org.apache.spark.unsafe.Platform
import org.apache.spark.unsafe.types.UTF8String

/**
 * Makes what crosses Spark's shuffle: `UnsafeRow`s of a kind and a payload, so that Spark's own serializer
 * carries them. Each is valid until the next.
 *
 * @param isTallied
 *   whether the task ends each partition with a tally of the rows that it sent there
 */
private final class Records(isTallied: Boolean) {
  private val writer: UnsafeRowWriter = new UnsafeRowWriter(Records.Columns.size)

  def frame(bytes: UTF8String): UnsafeRow = record(Records.Frame)(_.write(1, bytes))

  def row(row: UnsafeRow): UnsafeRow = record(Records.Row)(_.write(1, row))

  def tally(tally: Tally): UnsafeRow =
    record(Records.Total)(
      _.write(1, ByteBuffer.allocate(16).putLong(tally.rows).putLong(tally.checksum).array))

  private def record(kind: Int)(payload: UnsafeRowWriter => Unit): UnsafeRow = {
    writer.reset()
    writer.write(0, if (isTallied) kind | Records.Tallied else kind)
    payload(writer)
    writer.getRow
  }
}

private object Records {
  val Columns: Seq[Attribute] =
    Seq(AttributeReference("kind", IntegerType)(), AttributeReference("payload", BinaryType)())

  val Frame: Int = 0

  /** From a task that has no library, or no room. */
  val Row: Int = 1
  val Total: Int = 2
  private val Tallied: Int = 4

  def kindOf(record: InternalRow): Int = record.getInt(0) & ~Tallied

  def isTallied(record: InternalRow): Boolean = (record.getInt(0) & Tallied) != 0

  def tallyIn(record: InternalRow): Tally = {
    val bytes = ByteBuffer.wrap(record.getBinary(1))
    Tally(bytes.getLong, bytes.getLong)
  }

  /** A frame starts with these two. */
  def rowsOf(frame: UTF8String): Int = headerWord(frame, 0)

  def weightOf(frame: UTF8String): Int = headerWord(frame, 1)

  private def headerWord(frame: UTF8String, place: Int): Int =
    Platform.getInt(frame.getBaseObject, frame.getBaseOffset + place * Integer.BYTES)
}
