package io.icekeel.write

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeSet, GenericInternalRow}
import org.apache.spark.sql.execution.{ColumnarToRowTransition, SparkPlan}
import org.apache.spark.sql.vectorized.ColumnarBatch

/** A whole batch in the guise of a row, because Spark hands a writer nothing but rows. */
private final class BatchCarrier(val batch: ColumnarBatch) extends GenericInternalRow(0)

/** Hands a native scan's batches to the native write above it. `ordinals` picks `output` from the scan's. */
final case class BatchHandoffExec(output: Seq[Attribute], ordinals: Seq[Int], child: SparkPlan)
    extends ColumnarToRowTransition {

  override def nodeName: String = "IcekeelBatchHandoff"

  override def producedAttributes: AttributeSet = outputSet

  override protected def stringArgs: Iterator[Any] = Iterator(output)

  override protected def doExecute(): RDD[InternalRow] = {
    val picked = ordinals.toArray
    child
      .executeColumnar()
      .map(batch => new BatchCarrier(new ColumnarBatch(picked.map(batch.column), batch.numRows)))
  }

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan = copy(child = newChild)
}
