package io.icekeel.write

import java.util.Optional

import scala.collection.compat._
import scala.util.{Try, Using}

import io.icekeel.LargeStack
import io.icekeel.feed.BatchCarrier
import io.icekeel.iceberg.{JavaWriter, TaskFiles}
import io.icekeel.jni.{NativeBatch, NativeWriter, RowBuffer, StagedFile}
import io.icekeel.memory.MemoryBudget
import io.icekeel.net.JavaNet
import io.icekeel.pipeline.{BatchRows, Pipelines}
import io.icekeel.proto.{Leftover, WritePlan}
import io.icekeel.report.TaskUsage
import io.icekeel.spark.{LineDataWriter, LineDeltaWriter, SparkInternals}
import io.icekeel.storage.{ActingUser, Cleanup, TaskRoute}
import io.icekeel.verify.{Difference, FileCheck}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.sql.connector.write.{DeltaWriter, WriterCommitMessage}
import org.apache.spark.sql.vectorized.ColumnarBatch

/**
 * Takes rows, and batches from a native scan, shuffle or sort. Once the native writer has no room, it ends
 * its files, and iceberg-java's writer takes the task's other rows.
 */
private final class TaskWriter(job: WriteJob, files: TaskFiles)
    extends LineDataWriter
    with PatchWriter
    with NativeWriter.Host {
  private val usage: TaskUsage = job.meter.ofTask
  private val memory: MemoryBudget = job.memory.ofExecutor
  private val longestRowBytes: Long = memory.longestRowBytes
  private val metrics: WriteMetrics = new WriteMetrics
  private val route: TaskRoute = new TaskRoute(job.route, isWrite = true)
  private lazy val asUser: ActingUser = route.userAt(files.dataLocation)
  private val sender: FileSender = new FileSender(job, files, route, memory.sendingBytes, metrics)
  private val packer: RowPacker = new RowPacker(job.rowSchema)
  private val check: Option[FileCheck] =
    Option.when(job.verified.includesThisTask)(
      new FileCheck(files.javaParquet(packer.packedSchema), packer.packedSchema))
  private val rows: RowBuffer = new RowBuffer(job.rowSchema.size)
  private val rowsOf: BatchRows = new BatchRows(job.rowSchema)
  private var javaWriter: Option[JavaWriter] = None
  private val writer: NativeWriter = new NativeWriter(
    job.memory.ofTask,
    Pipelines.writing(plan.build),
    null,
    this,
    LargeStack.ifNeeded(job.needsLargeStack))

  private def plan: WritePlan.Builder =
    files.writePlan(job.columnOptions).setLayout(job.layout).setScratch(Pipelines.scratch)

  override def patch(patch: Patch, whole: => Iterator[ColumnarBatch]): Boolean = {
    val file = metrics.inEncoder(patch.staged(job, plan, files.partitionOf(patch.piece)))
    file.foreach(accept)
    if (file.nonEmpty && check.nonEmpty) whole.foreach(keepForCheck)
    file.nonEmpty
  }

  private def keepForCheck(batch: ColumnarBatch): Unit =
    check.foreach(fileCheck => rowsOf(batch).foreach(row => fileCheck.keep(packer.pack(row, null))))

  override def write(row: InternalRow): Unit = row match {
    case carrier: BatchCarrier => writeBatch(carrier)
    case _ => if (row ne CarriedRow) write(null, row)
  }

  /** What was left to the net comes in batches that are not native. */
  private def writeBatch(carrier: BatchCarrier): Unit = {
    val isTaken = carrier.whole match {
      case native: NativeBatch =>
        flush()
        offer(writer.write(native, carrier.ordinals, carrier.batch.getRow(_)))
        javaWriter.isEmpty
      case _ => false
    }
    if (!isTaken) rowsOf(carrier.batch).foreach(write(null, _))
    else keepForCheck(carrier.batch)
  }

  override def write(metadata: InternalRow, row: InternalRow): Unit = {
    val packed = packer.pack(row, files.lineageOf(metadata))
    if (check.nonEmpty) check.get.keep(packed)
    if (packed.getSizeInBytes > longestRowBytes) {
      flush()
      offer(Optional.of(tooLong(packed.getSizeInBytes)))
    }
    if (javaWriter.nonEmpty) writeInJava(packed)
    else {
      rows.append(packed)
      if (rows.isFull) flush()
    }
  }

  private def tooLong(bytes: Int): Leftover = Leftover.newBuilder
    .setLackedMemory(true)
    .setCause(s"a row of ${bytes >> 20} MiB is too long for ${memory.cap >> 20} MiB of native memory")
    .setSufficientCap(memory.capForRow(bytes.toLong))
    .build

  private def flush(): Unit = if (!rows.isEmpty) {
    offer(writer.write(rows))
    if (javaWriter.nonEmpty) (0 until rows.size).foreach(row => writeInJava(rows.get(row)))
    rows.clear()
  }

  /** Does nothing once Java's writer has taken over. If that is so afterwards, `write` has taken no row. */
  private def offer(write: => Optional[Leftover]): Unit = if (javaWriter.isEmpty) metrics.inEncoder {
    write.ifPresent { leftover =>
      job.net.enter(leftover)
      usage.leftToJava(JavaNet.causeOf(leftover))
      metrics.leftover = Some(leftover)
      writer.finish()
      // Then a quota sees one open file, as it does without Icekeel.
      sender.awaitAll()
      writer.close()
      javaWriter = Some(inJava(files.javaWriter(packer.packedSchema)))
    }
  }

  private def writeInJava(row: UnsafeRow): Unit = inJava(javaWriter.get.write(row))

  private def inJava[T](call: => T): T = metrics.leftover.fold(asUser(call))(JavaNet.inJava(_, asUser)(call))

  override def partitionOf(row: InternalRow): Int = files.partitionOf(row)

  override def accept(file: StagedFile): Unit = {
    sender.send(file)
    stopIfKilled()
  }

  private def stopIfKilled(): Unit = if (SparkInternals.taskIsOver()) throw SparkInternals.taskKilled()

  override def commit(): WriterCommitMessage = commitWith(files.commitMessage())

  /** Nobody would commit, or delete, the files of an attempt that was killed or overtaken. So those fail. */
  def commitWith(message: => WriterCommitMessage): WriterCommitMessage = {
    flush()
    if (javaWriter.isEmpty) metrics.inEncoder(writer.finish())
    sender.awaitAll()
    val stored = sender.stored.toList ++ javaWriter.toList.flatMap(writer => inJava(writer.finish()))
    check.foreach(verify(_, stored))
    usage.wrote(metrics.bytesDirect, metrics.bytesBridged)
    metrics.report()
    val result = message
    if (job.isSpeculative) SparkInternals.claimCommit()
    stopIfKilled()
    result
  }

  private def verify(fileCheck: FileCheck, stored: Seq[String]): Unit = {
    usage.verified()
    metrics.filesVerified = stored.size.toLong
    try fileCheck.verify(stored)
    catch {
      case Difference(found) if job.verified.logsDifferences =>
        Difference.log(found, "files", usage)
        files.forgetAll()
        Cleanup.delete(route.bridged(files.access), stored)
        javaWriter = Some(inJava(files.javaWriter(packer.packedSchema)))
        fileCheck.keptRows.foreach(writeInJava)
        inJava(javaWriter.get.finish()): Unit
    }
  }

  override def abort(): Unit =
    try close()
    finally {
      sender.deleteCreated()
      // Java's writer names its files only once it has ended them. The task's first failure is the one to report.
      for (writer <- javaWriter; created <- Try(inJava(writer.finish())))
        Cleanup.delete(route.bridged(files.access), created)
    }

  override def close(): Unit = Using.resources(sender, writer)((_, _) => check.foreach(_.close()))
}

/** Writes the new rows of a merge-on-read statement. Iceberg's writer gets the deletes. */
private final class DeltaTaskWriter(job: WriteJob, files: TaskFiles, deletes: DeltaWriter[InternalRow])
    extends LineDeltaWriter {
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
