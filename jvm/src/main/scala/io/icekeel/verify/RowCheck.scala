package io.icekeel.verify

import scala.jdk.CollectionConverters._
import scala.util.Try

import io.icekeel.spark.InputFile
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.connector.read.PartitionReader
import org.apache.spark.sql.types.{StructField, StructType}
import org.apache.spark.sql.vectorized.ColumnarBatch

/**
 * Reads with iceberg-java in step with the native scan. The two may skip different rows of those that the
 * filter drops, so such rows are passed over, except where the native scan was to drop them itself. A scan
 * has a `projection` only if it does the whole filter.
 */
final class RowCheck(
    scan: ScanVerification,
    pushed: Seq[Expression],
    projection: LaterStages,
    openJava: () => PartitionReader[ColumnarBatch])
    extends ScanCheck {
  private val output: Seq[Attribute] = projection.output(scan.columns)
  private val schema: StructType = StructType(output.map(column => StructField(column.name, column.dataType)))
  private val projectOurs: UnsafeProjection = UnsafeProjection.create(output, output)
  private val projectJava: UnsafeProjection = UnsafeProjection.create(scan.columns, scan.columns)
  private val compute: UnsafeRow => Iterator[UnsafeRow] = projection.over(scan.columns)
  private val passesPushed: InternalRow => Boolean = passes(pushed)
  private val passesRest: InternalRow => Boolean = passes(
    scan.filter.filterNot(conjunct => !projection.isEmpty || pushed.exists(conjunct.semanticEquals)))

  private var java: Option[PartitionReader[ColumnarBatch]] = None
  private var split: InputFile = InputFile.NONE
  private var rowInSplit: Long = -1
  private var verified: Long = 0

  private val expected: Iterator[UnsafeRow] = Iterator
    .continually(nextJavaBatch())
    .takeWhile(_.nonEmpty)
    .flatMap(_.get.rowIterator.asScala)
    .map { row => rowInSplit += 1; projectJava(row) }
    .filter(row => passesPushed(row) && passesRest(row))
    .flatMap(compute)

  def count: Long = verified

  def file: String = split.location

  /** A conjunct that fails here is Spark's to report, if Spark gets to it. */
  private def passes(conjuncts: Seq[Expression]): InternalRow => Boolean = {
    val predicates = conjuncts.map(Predicate.create(_, scan.columns))
    predicates.foreach(_.initialize(0))
    row => predicates.forall(predicate => Try(predicate.eval(row)).getOrElse(true))
  }

  /** Each reader sets the thread's input file, which must stay the native scan's. */
  private def nextJavaBatch(): Option[ColumnarBatch] = {
    val ours = InputFile.current()
    split.makeCurrent()
    try {
      if (java.isEmpty) java = Some(openJava())
      val batch = java.filter(_.next()).map(_.get())
      val now = InputFile.current()
      if (now.location != split.location || now.start != split.start) rowInSplit = -1
      split = now
      batch
    } finally ours.makeCurrent()
  }

  /** Checks each row as it is asked for. */
  def verifiedRows(batch: ColumnarBatch): Iterator[UnsafeRow] =
    batch.rowIterator.asScala.map[UnsafeRow](projectOurs.apply(_: InternalRow)).filter(passesRest).map {
      ours =>
        if (!expected.hasNext)
          throw Difference.failure(InputFile.current().location, s"only Icekeel reads a row after $place")
        for (column <- Difference.between(ours, expected.next(), schema))
          throw Difference.failure(file, s"column $column of $place")
        verified += 1
        ours
    }

  private def place: String = s"row $rowInSplit of those that iceberg-java reads from offset ${split.start}"

  override def verify(batch: ColumnarBatch): Unit = verifiedRows(batch).foreach(_ => ())

  override def finish(): Unit = if (expected.hasNext) throw Difference.failure(file, s"Icekeel lacks $place")

  override def close(): Unit = java.foreach(_.close())
}
