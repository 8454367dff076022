package io.icekeel.write

import scala.annotation.tailrec
import scala.util.Using

import io.icekeel.Counter
import io.icekeel.bridge.{NativeWriter, RowBuffer}
import io.icekeel.iceberg.{Iceberg, TaskFiles}
import io.icekeel.spark.SparkInternals
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection
import org.apache.spark.sql.connector.metric.CustomTaskMetric
import org.apache.spark.sql.connector.write.{DataWriter, DataWriterFactory, WriterCommitMessage}
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.vectorized.ColumnarBatch

private final class TaskWriterFactory(job: WriteJob, iceberg: DataWriterFactory) extends DataWriterFactory {
  override def createWriter(partitionId: Int, taskId: Long): DataWriter[InternalRow] =
    if (job.library.failure.isEmpty)
      new TaskWriter(job, Iceberg.of(iceberg).taskFiles(iceberg, partitionId, taskId))
    else new JavaTaskWriter(iceberg.createWriter(partitionId, taskId), job.rowSchema)
}

/** Takes rows, and batches straight from a native scan. */
private final class TaskWriter(job: WriteJob, files: TaskFiles) extends DataWriter[InternalRow] {
  private val sender: FileSender = new FileSender(job, files)
  private val writer: NativeWriter = new NativeWriter(
    files.writePlan
      .setLayout(job.layout)
      .setMemoryBytes(job.memoryBytes)
      .setSpillDirectory(SparkInternals.localDirectory())
      .build)
  private val rows: RowBuffer = new RowBuffer(job.rowSchema)
  private val isPartitioned: Boolean = files.isPartitioned
  private var partitions: Array[Int] = new Array(rows.capacity)
  private var finishedPartitions: Int = 0
  private var metrics: Array[CustomTaskMetric] = Array.empty

  override def write(row: InternalRow): Unit = row match {
    case carrier: BatchCarrier => write(carrier.batch)
    case _ =>
      if (isPartitioned) partitions(rows.size) = files.partitionOf(row)
      rows.append(row)
      if (rows.isFull) writeRows()
  }

  private def write(batch: ColumnarBatch): Unit = {
    if (partitions.length < batch.numRows) partitions = new Array(batch.numRows)
    if (isPartitioned)
      for (row <- 0 until batch.numRows) partitions(row) = files.partitionOf(batch.getRow(row))
    writer.write(batch, partitions)
    afterBatch()
  }

  private def writeRows(): Unit = {
    writer.write(rows, partitions)
    afterBatch()
  }

  private def afterBatch(): Unit = {
    sendFinishedFiles()
    if (files.isClustered) finishPartitions(files.partitionCount - 1)
  }

  private def finishPartitions(count: Int): Unit =
    while (finishedPartitions < count) {
      writer.finishPartition(finishedPartitions)
      finishedPartitions += 1
      sendFinishedFiles()
    }

  @tailrec private def sendFinishedFiles(): Unit = {
    if (SparkInternals.taskIsOver()) throw SparkInternals.taskKilled()
    val file = writer.takeFinishedFile()
    if (file.isPresent) {
      sender.send(file.get)
      sendFinishedFiles()
    }
  }

  /** Spark asks for metrics only before it commits, so every file is sent here first. */
  override def writeAll(input: java.util.Iterator[InternalRow]): Unit = {
    while (input.hasNext) write(input.next())
    finish()
  }

  private def finish(): Unit = {
    if (rows.size > 0) writeRows()
    finishPartitions(files.partitionCount)
    sender.awaitAll()
    metrics = Array(Counter(FilesResentMetric.Name, sender.filesResent))
  }

  override def currentMetricsValues(): Array[CustomTaskMetric] = metrics

  override def commit(): WriterCommitMessage = {
    finish()
    // Nobody would commit, or delete, the files of a task that was killed meanwhile.
    if (SparkInternals.taskIsOver()) throw SparkInternals.taskKilled()
    files.commitMessage()
  }

  override def abort(): Unit =
    try close()
    finally files.deleteAll()

  override def close(): Unit = Using.resources(sender, writer, rows)((_, _, _) => ())
}

/** Iceberg's own writer, for an executor on which the library does not load. */
private final class JavaTaskWriter(iceberg: DataWriter[InternalRow], schema: StructType)
    extends DataWriter[InternalRow] {

  /** Iceberg reads fields with `get`, which on a batch's own rows returns zero for a null number. */
  private lazy val toPlainRow: UnsafeProjection = UnsafeProjection.create(schema.fields.map(_.dataType))

  override def write(row: InternalRow): Unit = row match {
    case carrier: BatchCarrier =>
      carrier.batch.rowIterator.forEachRemaining(each => iceberg.write(toPlainRow(each)))
    case _ => iceberg.write(row)
  }

  override def commit(): WriterCommitMessage = iceberg.commit()

  override def abort(): Unit = iceberg.abort()

  override def close(): Unit = iceberg.close()
}
