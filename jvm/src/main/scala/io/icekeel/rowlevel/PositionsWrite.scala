package io.icekeel.rowlevel

import io.icekeel.spark.{LineDeltaWriter, LineWrite, RowLevelShims}
import io.icekeel.write.ForwardingBatchWrite
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow
import org.apache.spark.sql.connector.metric.{CustomMetric, CustomTaskMetric}
import org.apache.spark.sql.connector.write._
import org.apache.spark.unsafe.types.UTF8String
import org.roaringbitmap.{IntConsumer, RoaringBitmap}

/** A merge-on-read write whose row ids are a file, a position, and what [[PositionsExec]] has packed. */
final class PositionsWrite(private val write: DeltaWrite) extends LineWrite(write) with DeltaWrite {
  override def description(): String = write.description()

  override def supportedCustomMetrics(): Array[CustomMetric] = write.supportedCustomMetrics()

  override def toString: String = write.toString

  override def toBatch: DeltaBatchWrite = {
    val batch = write.toBatch
    new ForwardingBatchWrite(batch) with DeltaBatchWrite {
      override def createBatchWriterFactory(info: PhysicalWriteInfo): DeltaWriterFactory =
        new PositionsWriters(batch.createBatchWriterFactory(info))
    }
  }
}

object PositionsWrite {
  def within(write: Write): Write = write match {
    case packed: PositionsWrite => packed.write
    case _ => write
  }
}

private final class PositionsWriters(writers: DeltaWriterFactory) extends DeltaWriterFactory {
  override def createWriter(partitionId: Int, taskId: Long): DeltaWriter[InternalRow] =
    new PositionsWriter(writers.createWriter(partitionId, taskId))
}

/** Stands for each of a file's rows in turn, and decodes the location once for them all. */
private final class RowId(val file: UTF8String) extends GenericInternalRow(Array[Any](file, null)) {
  private val location: String = file.toString
  var position: Long = 0

  override def getString(ordinal: Int): String = location

  override def getLong(ordinal: Int): Long = position
}

/** A writer that is promised sorted rows gets a file's bitmaps one after another, and needs them merged. */
private final class PositionsWriter(writer: DeltaWriter[InternalRow]) extends LineDeltaWriter {
  private var held: Option[(InternalRow, RowId, RoaringBitmap)] = None

  override def delete(metadata: InternalRow, id: InternalRow): Unit =
    if (id.isNullAt(2)) {
      flush()
      writer.delete(metadata, id)
    } else {
      val positions = Bitmaps.fromBytes(id.getBinary(2))
      held match {
        case Some((_, same, earlier)) if same.file == id.getUTF8String(0) => earlier.or(positions)
        case _ =>
          flush()
          held = Some((metadata.copy(), new RowId(id.getUTF8String(0).copy()), positions))
      }
    }

  private def flush(): Unit = for ((metadata, id, positions) <- held) {
    held = None
    val delete: IntConsumer = position => {
      id.position = position.toLong
      writer.delete(metadata, id)
    }
    positions.forEach(delete)
  }

  override def insert(row: InternalRow): Unit = writer.insert(row)

  override def reinsert(metadata: InternalRow, row: InternalRow): Unit =
    RowLevelShims.reinsert(writer, metadata, row)

  override def update(metadata: InternalRow, id: InternalRow, row: InternalRow): Unit =
    writer.update(metadata, id, row)

  override def currentMetricsValues(): Array[CustomTaskMetric] = writer.currentMetricsValues()

  override def commit(): WriterCommitMessage = {
    flush()
    writer.commit()
  }

  override def abort(): Unit = writer.abort()

  override def close(): Unit = writer.close()
}
