package io.icekeel.verify

import java.nio.file.{Files, Path, Paths}

import scala.util.Using

import io.icekeel.iceberg.JavaParquet
import io.icekeel.pipeline.UnsafeCopies
import io.icekeel.spark.SparkInternals
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{UnsafeProjection, UnsafeRow}
import org.apache.spark.sql.types.StructType

/**
 * Verifies one task's files. iceberg-java writes the rows that belong in each to a local twin, and reads
 * both. So the two must agree in rows and metrics even where writing changes a value, as it does a UUID's
 * letter case.
 */
final class FileCheck(javaParquet: JavaParquet, schema: StructType) extends AutoCloseable {
  private val directory: Path = Paths.get(SparkInternals.localDirectory())
  private val kept: KeptRows = new KeptRows(directory, schema.size)
  private val projectOurs: UnsafeProjection = UnsafeCopies.of(schema.map(_.dataType))
  private val projectJava: UnsafeProjection = UnsafeCopies.of(schema.map(_.dataType))

  def keep(row: UnsafeRow): Unit = kept.add(javaParquet.partitionOfRow(row), row)

  /** The task's rows, one partition after another. */
  def keptRows: Iterator[UnsafeRow] = kept.byPartition().valuesIterator.flatten

  /** `files` are all of the task's, in the order in which they were finished. */
  def verify(files: Seq[String]): Unit = {
    val rows = kept.byPartition()
    for (file <- files) verify(file, rows.getOrElse(javaParquet.partitionOfFile(file), Iterator.empty))
    for ((partition, left) <- rows if left.hasNext) {
      val last = files.filter(javaParquet.partitionOfFile(_) == partition).lastOption
      throw Difference.failure(last.getOrElse("a partition with no file"), "rows are missing after its last")
    }
  }

  /** Takes the file's rows from the front of `rows`. */
  private def verify(file: String, rows: Iterator[UnsafeRow]): Unit = {
    val twin = Files.createTempFile(directory, "icekeel-", ".parquet")
    try {
      val recorded = javaParquet.metricsOf(file)
      val ofFile =
        Iterator.iterate(0L)(_ + 1).takeWhile(_ < recorded.rows && rows.hasNext).map(_ => rows.next())
      val expected = javaParquet.write(twin, ofFile.map(unlessKilled))
      Using.resources(javaParquet.read(file), javaParquet.read(twin))(compare(file, _, _))
      for (what <- FileCheck.difference(recorded, expected)) throw Difference.failure(file, what)
    } finally Files.deleteIfExists(twin): Unit
  }

  private def compare(file: String, ours: Iterator[InternalRow], java: Iterator[InternalRow]): Unit = {
    var row = 0L
    while (ours.hasNext && java.hasNext) {
      for (column <- Difference.between(
          projectOurs(unlessKilled(ours.next())),
          projectJava(java.next()),
          schema))
        throw Difference.failure(file, s"column $column of row $row")
      row += 1
    }
    if (ours.hasNext) throw Difference.failure(file, s"row $row was never written to it")
    if (java.hasNext) throw Difference.failure(file, s"row $row is missing")
  }

  private def unlessKilled(row: InternalRow): InternalRow =
    if (SparkInternals.taskIsOver()) throw SparkInternals.taskKilled() else row

  override def close(): Unit = kept.close()
}

private object FileCheck {

  /** A metric that is absent misleads no reader. */
  def difference(ours: JavaParquet.Metrics, java: JavaParquet.Metrics): Option[String] =
    if (ours.rows != java.rows) Some("the record count")
    else ours.byName.collectFirst { case (name, value) if java.byName.get(name).exists(_ != value) => name }
}
