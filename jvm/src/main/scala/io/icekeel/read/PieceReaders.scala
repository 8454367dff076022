package io.icekeel.read

import io.icekeel.jni.ReadBridge
import io.icekeel.pipeline.Stage
import io.icekeel.proto.ScanPlan
import org.apache.spark.sql.connector.read.{InputPartition, PartitionReader, PartitionReaderFactory}
import org.apache.spark.sql.vectorized.ColumnarBatch

/** Opens a scan whose stages only the task knows. */
final class PieceReaders private[read] (job: ScanJob, iceberg: PartitionReaderFactory) extends Serializable {

  /** The stages take the columns at these `places`, or else all. Only all are verified. */
  def open(
      piece: InputPartition,
      stages: Seq[Stage],
      places: Option[Seq[Int]]): PartitionReader[ColumnarBatch] = {
    val verification = job.verification.filter(_ => places.isEmpty)
    new ScanReaderFactory(
      job.copy(work = ScanWork(stages, columns = places), verification = verification),
      iceberg)
      .createColumnarReader(piece)
  }

  /** For a writer that reads the piece's chunks itself. */
  def planOf(piece: InputPartition): (ScanPlan, ReadBridge) = {
    val (plan, _, bridge) = job.planOf(piece, job.newRoute)
    (plan, bridge)
  }
}
