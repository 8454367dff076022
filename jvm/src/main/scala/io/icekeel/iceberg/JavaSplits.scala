package io.icekeel.iceberg

import org.apache.spark.sql.connector.read.{InputPartition, PartitionReader}

/** Makes input partitions of single splits, for iceberg-java's readers. */
trait JavaSplits {

  /**
   * `split` counts as in the scan's plan. Gives what Java would misread, if it is known to misread the file.
   */
  def open(split: Int, withPositions: Boolean): Either[String, JavaSplit]
}

/**
 * @param positionColumn
 *   the place of `_pos` in the reader's rows, if it was asked for
 * @param hiddenColumns
 *   how many columns the reader's rows have in front of the scan's
 * @param int96Columns
 *   the places of those of the scan's columns in which the file has INT96 values
 * @param prepare
 *   gives a new reader of `partition` what has been fetched of the file
 */
final case class JavaSplit(
    partition: InputPartition,
    positionColumn: Option[Int],
    hiddenColumns: Int,
    int96Columns: Seq[Int],
    prepare: PartitionReader[_] => Unit)
