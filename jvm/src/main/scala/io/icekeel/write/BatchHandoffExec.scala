package io.icekeel.write

import io.icekeel.feed.{BatchCarrier, BatchedRows}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, GenericInternalRow}
import org.apache.spark.sql.execution.{SparkPlan, UnaryExecNode}

/** Stands for one of the other rows of the carrier before it, so that Spark counts it. A writer skips it. */
private object CarriedRow extends GenericInternalRow(0)

/**
 * Hands batches to the native write above it, as carriers among the rows.
 *
 * @param isCounted
 *   whether the rows that the writer is given are reported, as a stream's are
 */
final case class BatchHandoffExec(isCounted: Boolean, child: SparkPlan) extends UnaryExecNode {
  override def nodeName: String = "IcekeelBatchHandoff"

  override def output: Seq[Attribute] = child.output

  override protected def stringArgs: Iterator[Any] = Iterator.empty

  override protected def doExecute(): RDD[InternalRow] = {
    val carried = child.execute().mapPartitions(BatchedRows.carried)
    if (!isCounted) carried
    else
      carried.flatMap {
        case carrier: BatchCarrier =>
          Iterator.tabulate[InternalRow](carrier.batch.numRows)(row => if (row == 0) carrier else CarriedRow)
        case row => Iterator.single(row)
      }
  }

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan = copy(child = newChild)
}
