package io.icekeel.write

import scala.util.Using

import io.icekeel.bridge.{NativeWriter, RowBuffer, StagedFile}
import io.icekeel.iceberg.TaskFiles
import io.icekeel.plan.MemoryBudget
import io.icekeel.spark.SparkInternals
import io.icekeel.storage.Cleanup
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.connector.write.{DataWriter, DeltaWriter, WriterCommitMessage}

/** Takes rows, and batches straight from a native scan. */
private final class TaskWriter(job: WriteJob, files: TaskFiles)
    extends DataWriter[InternalRow]
    with NativeWriter.Host {
  private val memory: MemoryBudget = MemoryBudget.ofExecutor(job.memoryLimit)
  private val sender: FileSender = new FileSender(job, files, memory.sendingBytes)
  private val packer: RowPacker = new RowPacker(job.rowSchema)
  private val rows: RowBuffer = new RowBuffer(job.rowSchema.size)
  private val writer: NativeWriter = new NativeWriter(
    files
      .writePlan(job.columnOptions)
      .setLayout(job.layout)
      .setMemoryBytes(memory.openFileBytes)
      .setMemoryCap(memory.cap)
      .setSpillDirectory(SparkInternals.localDirectory())
      .build,
    this
  )

  override def write(row: InternalRow): Unit = row match {
    case carrier: BatchCarrier if NativeWriter.isNative(carrier.batch) => writer.write(carrier.batch)
    case carrier: BatchCarrier => carrier.batch.rowIterator.forEachRemaining(write(null, _))
    case _ => write(null, row)
  }

  override def write(metadata: InternalRow, row: InternalRow): Unit = {
    rows.append(packer.pack(row, files.lineageOf(metadata)))
    if (rows.isFull) writer.write(rows)
  }

  override def partitionOf(row: InternalRow): Int = files.partitionOf(row)

  override def accept(file: StagedFile): Unit = {
    sender.send(file)
    stopIfKilled()
  }

  private def stopIfKilled(): Unit = if (SparkInternals.taskIsOver()) throw SparkInternals.taskKilled()

  override def commit(): WriterCommitMessage = commitWith(files.commitMessage())

  /** Nobody would commit, or delete, the files of an attempt that was killed or overtaken. So those fail. */
  def commitWith(message: => WriterCommitMessage): WriterCommitMessage = {
    writer.write(rows)
    writer.finish()
    sender.awaitAll()
    sender.metrics.report()
    val result = message
    if (job.isSpeculative) SparkInternals.claimCommit()
    stopIfKilled()
    result
  }

  override def abort(): Unit =
    try close()
    finally Cleanup.delete(files.access, files.locations)

  override def close(): Unit = Using.resources(sender, writer)((_, _) => ())
}

/** Writes the new rows of a merge-on-read statement. Iceberg's writer gets the deletes. */
private final class DeltaTaskWriter(job: WriteJob, files: TaskFiles, deletes: DeltaWriter[InternalRow])
    extends DeltaWriter[InternalRow] {
  private val data: TaskWriter = new TaskWriter(job, files)

  override def insert(row: InternalRow): Unit = data.write(null, row)

  override def reinsert(metadata: InternalRow, row: InternalRow): Unit = data.write(metadata, row)

  override def delete(metadata: InternalRow, id: InternalRow): Unit = deletes.delete(metadata, id)

  override def update(metadata: InternalRow, id: InternalRow, row: InternalRow): Unit =
    throw new UnsupportedOperationException("Iceberg asks for an update as a delete and an insert")

  override def commit(): WriterCommitMessage = data.commitWith(files.commitMessage(deletes.commit()))

  override def abort(): Unit =
    try data.abort()
    finally deletes.abort()

  override def close(): Unit = Using.resources(data, deletes)((_, _) => ())
}
