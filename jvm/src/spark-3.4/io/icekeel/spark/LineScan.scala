package io.icekeel.spark

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.connector.read.{InputPartition, PartitionReader, PartitionReaderFactory, Scan}
import org.apache.spark.sql.vectorized.ColumnarBatch

/**
 * Spark 3.4 asks a scan's readers whether they give batches while it plans. Subqueries and a join's keys have
 * no values yet, so it is given a stand-in.
 */
abstract class LineScan(iceberg: Scan) extends Scan {
  @volatile private var deferred: Option[DeferredReaders] = None

  protected def isColumnar: Boolean

  protected def atStart(readers: => PartitionReaderFactory): PartitionReaderFactory = synchronized {
    if (deferred.isEmpty) deferred = Some(new DeferredReaders(() => readers))
    deferred.get
  }

  protected def start(): Unit = deferred.foreach(_.readers)
}

private final class DeferredReaders(make: () => PartitionReaderFactory) extends PartitionReaderFactory {
  lazy val readers: PartitionReaderFactory = make()

  override def supportColumnarReads(partition: InputPartition): Boolean = true

  override def createReader(partition: InputPartition): PartitionReader[InternalRow] =
    readers.createReader(partition)

  override def createColumnarReader(partition: InputPartition): PartitionReader[ColumnarBatch] =
    readers.createColumnarReader(partition)

  /** Tasks get the readers themselves. */
  def writeReplace(): AnyRef = readers
}
