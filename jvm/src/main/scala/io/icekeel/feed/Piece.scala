package io.icekeel.feed

import io.icekeel.jni.{NativeBatch, RowBuffer}
import io.icekeel.pipeline.{BatchRows, RunningPipeline}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.sql.types.StructType

/** As many of a task's rows as a pipeline is offered at a time. */
sealed trait Piece {

  /** Each is an `UnsafeRow`, and valid until the next. */
  def rows: Iterator[InternalRow]

  /** As rows, or as one carrier. */
  def carried: Iterator[InternalRow] = rows

  private[feed] def offerTo(pipeline: RunningPipeline): Unit
}

object Piece {
  final class Buffered(buffer: RowBuffer) extends Piece {
    override def rows: Iterator[InternalRow] = Iterator.range(0, buffer.size).map(buffer.get)

    override private[feed] def offerTo(pipeline: RunningPipeline): Unit = pipeline.offer(buffer)
  }

  private final class Native(whole: NativeBatch, carrier: BatchCarrier, rowsOf: BatchRows) extends Piece {
    override def rows: Iterator[InternalRow] = rowsOf(carrier.batch)

    override def carried: Iterator[InternalRow] = Iterator.single(carrier)

    override private[feed] def offerTo(pipeline: RunningPipeline): Unit =
      pipeline.offer(whole, carrier.ordinals)
  }

  /** Takes the iterator that a child's task gives. Each piece is valid until the next is asked for. */
  def all(input: Iterator[InternalRow], schema: StructType): Iterator[Piece] = new Iterator[Piece] {
    private val source: Iterator[InternalRow] = BatchedRows.carried(input)
    private val buffer: RowBuffer = new RowBuffer(schema.size)
    private val rowsOf: BatchRows = new BatchRows(schema)

    /** Of a batch that Java's reader made. */
    private var unpacked: Iterator[InternalRow] = Iterator.empty

    /** A native batch that came while the buffer was being filled. */
    private var waiting: Option[Piece] = None
    private var ready: Option[Piece] = None

    override def hasNext: Boolean = {
      if (ready.isEmpty) {
        fill()
        if (!buffer.isEmpty) ready = Some(new Buffered(buffer))
        else {
          ready = waiting
          waiting = None
        }
      }
      ready.nonEmpty
    }

    private def fill(): Unit = {
      buffer.clear()
      while (waiting.isEmpty && !buffer.isFull && (unpacked.hasNext || source.hasNext))
        (if (unpacked.hasNext) unpacked.next() else source.next()) match {
          case carrier: BatchCarrier =>
            carrier.whole match {
              case whole: NativeBatch => waiting = Some(new Native(whole, carrier, rowsOf))
              case _ => unpacked = rowsOf(carrier.batch)
            }
          // Spark's own shuffle and sort take no other kind.
          case row => buffer.append(row.asInstanceOf[UnsafeRow])
        }
    }

    override def next(): Piece = {
      val piece = if (hasNext) ready.get else Iterator.empty.next()
      ready = None
      piece
    }
  }
}
