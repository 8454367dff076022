package io.icekeel.verify

import scala.util.Using

import io.icekeel.pipeline.AggregateStage
import io.icekeel.spark.SparkInternals
import org.apache.spark.sql.catalyst.expressions.{Attribute, UnsafeRow}
import org.apache.spark.sql.connector.read.PartitionReader
import org.apache.spark.sql.vectorized.ColumnarBatch

/**
 * Verifies a scan that aggregates. It keeps the first groups that the scan gives. At the end it reads the
 * task's rows natively once more, verifies those, and has Spark's own expressions work out the same groups
 * from them.
 */
final class GroupCheck(
    aggregate: AggregateStage,
    earlier: LaterStages,
    columns: Seq[Attribute],
    rows: RowCheck,
    openUnaggregated: () => PartitionReader[ColumnarBatch])
    extends ScanCheck {
  private val groups: GroupPairs = new GroupPairs(aggregate, earlier.output(columns))
  private val expand: UnsafeRow => Iterator[UnsafeRow] = earlier.over(columns)

  override def verify(batch: ColumnarBatch): Unit = batch.rowIterator.forEachRemaining(groups.addPartial(_))

  override def finish(): Unit = {
    val records = SparkInternals.inputRecords()
    Using.resource(openUnaggregated()) { reader =>
      while (reader.next()) rows.verifiedRows(reader.get()).flatMap(expand).foreach(groups.addRow)
    }
    rows.finish()
    SparkInternals.addInputRecords(records - SparkInternals.inputRecords())
    for (what <- groups.difference) throw Difference.failure(s"the task that ends with ${rows.file}", what)
  }

  override def close(): Unit = rows.close()
}
