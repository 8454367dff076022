package io.icekeel.spark

import org.apache.spark.sql.connector.read.{PartitionReaderFactory, Scan}

/** How a scan tells Spark that it gives batches. */
abstract class LineScan(iceberg: Scan) extends Scan {

  /** Whether it always does, whatever Iceberg's would. */
  protected def isColumnar: Boolean

  override def columnarSupportMode(): Scan.ColumnarSupportMode =
    if (isColumnar) Scan.ColumnarSupportMode.SUPPORTED else iceberg.columnarSupportMode()

  /** For readers that must not be made before the scan starts to run. Spark asks no earlier. */
  protected def atStart(readers: => PartitionReaderFactory): PartitionReaderFactory = readers

  protected def start(): Unit = ()
}
