package io.icekeel.iceberg

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Expression, Literal, XxHash64}
import org.apache.spark.sql.connector.read.{InputPartition, PartitionReaderFactory, Scan}
import org.apache.spark.sql.types.StructType

/**
 * A data file that a copy-on-write statement may replace.
 *
 * @param partition
 *   the hash that [[RowPartitions]] gives its rows
 * @param mostDeleted
 *   how many of its rows its delete files can hide
 * @param isInOrder
 *   whether it has the table's sort order, if there is one
 */
final case class TargetFile(
    location: String,
    partition: Int,
    bytes: Long,
    rows: Long,
    mostDeleted: Long,
    isInOrder: Boolean) {
  lazy val id: Long = TargetFile.idOf(Literal(location)).eval().asInstanceOf[Long]
}

object TargetFile {

  /** A location would be most of the bytes that a join shuffles. */
  def idOf(location: Expression): Expression = new XxHash64(Seq(location))
}

/** Row groups of one file that follow each other, and that one task reads. */
final case class FilePiece(number: Int, file: TargetFile, bytes: Long, input: InputPartition)

/** It holds objects of Iceberg's, since a task could not deserialise a class of the `linked` package. */
final case class RowPartitions(spec: AnyRef, schema: AnyRef, rowSchema: StructType) {
  def hasher: InternalRow => Int = Iceberg.of(spec).partitionHasher(this)
}

/** Iceberg's side of one copy-on-write statement, on the driver. */
trait ReplacedFiles {

  /** Those that a commit would remove now. */
  def files: Seq[TargetFile]

  /** Whether every file has the partition spec of the new ones. */
  def haveOneSpec: Boolean

  /** The top-level columns that decide a row's partition. */
  def partitionColumns: Set[String]

  def partitions: RowPartitions

  /** For each task, as shuffled. Iceberg tells Spark of it only for a write that has a distribution. */
  def advisedBytes: Long

  /** A scan of the same files, with their deletes, that gives these top-level columns. */
  def scanOf(columns: Seq[String]): Scan

  /** By the file's own footer. */
  def storedRows(file: TargetFile): Long

  /** Takes every other file out of the commit. */
  def replaceOnly(locations: Set[String]): Unit

  /**
   * Divides `files` for one of `scanOf`'s scans, each into about `count` pieces. The files of one write come
   * in the order of its tasks, which in a sorted table is that of their ranges.
   */
  def pieces(scan: Scan, count: TargetFile => Long): (Seq[FilePiece], PartitionReaderFactory)
}

object ReplacedFiles {
  val FileColumn: String = "_file"
  val PositionColumn: String = "_pos"
  val LineageColumns: Seq[String] = Seq("_row_id", "_last_updated_sequence_number")
}
