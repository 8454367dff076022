package io.icekeel.write

import io.icekeel.report.Meter
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.connector.write._
import org.apache.spark.sql.connector.write.streaming.StreamingDataWriterFactory

/** Each gives Iceberg's own writers, and has the report count their tasks. */
private object MeteredWriters {
  def ofBatch(iceberg: BatchWrite, meter: Meter): BatchWrite = new ForwardingBatchWrite(iceberg) {
    override def createBatchWriterFactory(info: PhysicalWriteInfo): DataWriterFactory =
      new Data(iceberg.createBatchWriterFactory(info), meter)
  }

  def ofDelta(iceberg: DeltaBatchWrite, meter: Meter): DeltaBatchWrite =
    new ForwardingBatchWrite(iceberg) with DeltaBatchWrite {
      override def createBatchWriterFactory(info: PhysicalWriteInfo): DeltaWriterFactory =
        new Delta(iceberg.createBatchWriterFactory(info), meter)
    }

  private final class Data(iceberg: DataWriterFactory, meter: Meter) extends DataWriterFactory {
    override def createWriter(partitionId: Int, taskId: Long): DataWriter[InternalRow] =
      meter.measuring(iceberg.createWriter(partitionId, taskId))
  }

  private final class Delta(iceberg: DeltaWriterFactory, meter: Meter) extends DeltaWriterFactory {
    override def createWriter(partitionId: Int, taskId: Long): DeltaWriter[InternalRow] =
      meter.measuring(iceberg.createWriter(partitionId, taskId))
  }

  final class Streaming(iceberg: StreamingDataWriterFactory, meter: Meter)
      extends StreamingDataWriterFactory {
    override def createWriter(partitionId: Int, taskId: Long, epoch: Long): DataWriter[InternalRow] =
      meter.measuring(iceberg.createWriter(partitionId, taskId, epoch))
  }
}
