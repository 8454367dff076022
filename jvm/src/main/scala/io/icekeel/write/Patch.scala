package io.icekeel.write

import scala.util.Using

import io.icekeel.{IcekeelException, LargeStack}
import io.icekeel.jni.{NativeBatch, NativeWriter, ReadBridge, StagedFile}
import io.icekeel.pipeline.Pipelines
import io.icekeel.proto.{ScanPlan, WritePlan}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.connector.read.InputPartition
import org.apache.spark.sql.vectorized.ColumnarBatch
import org.slf4j.LoggerFactory

/** A task's writer that can be asked for a [[Patch]], before it is given any row. */
trait PatchWriter {

  /**
   * False if it has written nothing, and so needs the piece's rows.
   *
   * @param whole
   *   the rows that the new file must have, for a task that is verified
   */
  def patch(patch: Patch, whole: => Iterator[ColumnarBatch]): Boolean
}

/**
 * A file that replaces `piece` row for row, and takes the chunks of most columns from it as they are.
 *
 * @param copied
 *   the places of those columns among the write's
 * @param others
 *   gives the write's other columns, and then each row's position
 */
final class Patch(
    val piece: InputPartition,
    original: ScanPlan,
    bridge: ReadBridge,
    copied: Seq[Int],
    others: Iterator[ColumnarBatch]) {

  /**
   * Nothing is sent before the file is whole. So after any failure the ordinary way can start afresh, and
   * report it.
   */
  private[write] def staged(job: WriteJob, plan: WritePlan.Builder, partition: Int): Option[StagedFile] = {
    var file: Option[StagedFile] = None
    val host = new NativeWriter.Host {
      override def partitionOf(row: InternalRow): Int = partition

      override def accept(finished: StagedFile): Unit = file = Some(finished)
    }
    copied.map(plan.getColumns(_).getId).foreach(plan.getOriginalBuilder.addCopiedFieldIds)
    plan.getOriginalBuilder.setScan(original)
    val stack = LargeStack.ifNeeded(job.needsLargeStack)
    try
      Using.resource(
        new NativeWriter(job.memory.ofTask, Pipelines.writing(plan.build), bridge, host, stack)) { writer =>
        val isWhole = others.forall {
          case batch: NativeBatch => !writer.write(batch, Array.range(0, batch.numCols), _ => null).isPresent
          case _ => false
        }
        if (isWhole) writer.finish()
      }
    catch {
      case failure: IcekeelException =>
        LoggerFactory
          .getLogger(getClass)
          .info("Icekeel encodes every column of a file anew: {}", failure.getMessage)
    }
    file
  }
}
