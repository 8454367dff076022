package io.icekeel.write

import io.icekeel.feed.BatchCarrier
import io.icekeel.iceberg.Iceberg
import io.icekeel.pipeline.BatchRows
import io.icekeel.spark.{LineDataWriter, SparkLine}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.connector.write._
import org.apache.spark.sql.connector.write.streaming.StreamingDataWriterFactory
import org.apache.spark.sql.types.StructType

// Each of these hands Iceberg's own writer to a task that cannot work natively.

private final class TaskWriterFactory(job: WriteJob, iceberg: DataWriterFactory) extends DataWriterFactory {
  override def createWriter(partitionId: Int, taskId: Long): DataWriter[InternalRow] =
    if (job.isLeftToJava(iceberg))
      new JavaTaskWriter(iceberg.createWriter(partitionId, taskId), job.rowSchema)
    else new TaskWriter(job, Iceberg.of(iceberg).taskFiles(iceberg, job.id, partitionId, taskId, 0))
}

private final class StreamingWriterFactory(job: WriteJob, iceberg: StreamingDataWriterFactory)
    extends StreamingDataWriterFactory {
  override def createWriter(partitionId: Int, taskId: Long, epoch: Long): DataWriter[InternalRow] =
    if (job.isLeftToJava(iceberg))
      new JavaTaskWriter(iceberg.createWriter(partitionId, taskId, epoch), job.rowSchema)
    else new TaskWriter(job, Iceberg.of(iceberg).taskFiles(iceberg, job.id, partitionId, taskId, epoch))
}

private final class DeltaTaskWriterFactory(job: WriteJob, iceberg: DeltaWriterFactory)
    extends DeltaWriterFactory {
  override def createWriter(partitionId: Int, taskId: Long): DeltaWriter[InternalRow] = {
    val java = iceberg.createWriter(partitionId, taskId)
    if (job.isLeftToJava(iceberg)) java
    else
      new DeltaTaskWriter(job, Iceberg.of(iceberg).taskFiles(iceberg, job.id, partitionId, taskId, 0), java)
  }
}

/** Iceberg's own writer, taught to take batches. */
private final class JavaTaskWriter(iceberg: DataWriter[InternalRow], schema: StructType)
    extends LineDataWriter {
  private val rowsOf: BatchRows = new BatchRows(schema)

  override def write(row: InternalRow): Unit = row match {
    case carrier: BatchCarrier => rowsOf(carrier.batch).foreach(iceberg.write(_))
    case _ => if (row ne CarriedRow) iceberg.write(row)
  }

  override def write(metadata: InternalRow, row: InternalRow): Unit = SparkLine.write(iceberg, metadata, row)

  override def commit(): WriterCommitMessage = iceberg.commit()

  override def abort(): Unit = iceberg.abort()

  override def close(): Unit = iceberg.close()
}
