package io.icekeel.rowlevel

import io.icekeel.iceberg.ReplacedFiles
import io.icekeel.pipeline.Stage
import io.icekeel.read.IcekeelScan
import io.icekeel.verify.Sample
import org.apache.spark.sql.catalyst.expressions.{Attribute, SortOrder}
import org.apache.spark.sql.connector.read.Scan
import org.apache.spark.sql.connector.write.BatchWrite

/**
 * The pass that copies the rows that stay.
 *
 * @param columns
 *   the written ones, and last the position
 * @param assignments
 *   of an UPDATE that changes its rows where they are
 */
final case class Copying(
    iceberg: Scan,
    scan: IcekeelScan,
    columns: Seq[Attribute],
    assignments: Option[Stage],
    patching: Option[Patching])

/**
 * What the planner decided for one copy-on-write statement. It stays on the driver.
 *
 * @param replacesAll
 *   whether Spark's plan would replace even the files that no change touches
 * @param isOnceEach
 *   whether a row may match only once
 * @param ranges
 *   the order by which the table wants its rows divided among files, if any
 */
final class RewriteJob(
    val target: ReplacedFiles,
    val copying: Copying,
    val replacesAll: Boolean,
    val isOnceEach: Boolean,
    val ranges: Seq[SortOrder],
    val verified: Sample) {

  /** Spark asks the write for its batch before it runs the query. */
  @volatile private[rowlevel] var run: Option[RewriteRun] = None

  def checking(write: BatchWrite): BatchWrite = new CheckedBatchWrite(write, run.get)
}
