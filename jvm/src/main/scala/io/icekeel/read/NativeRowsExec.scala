package io.icekeel.read

import io.icekeel.pipeline.BatchRows
import io.icekeel.spark.MappedRDD
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, SortOrder}
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution.{ColumnarToRowTransition, SparkPlan}

/** Turns a native scan's batches into whole rows. */
final case class NativeRowsExec(child: SparkPlan) extends ColumnarToRowTransition {
  override def nodeName: String = "IcekeelColumnarToRow"

  override def output: Seq[Attribute] = child.output

  override def outputPartitioning: Partitioning = child.outputPartitioning

  override def outputOrdering: Seq[SortOrder] = child.outputOrdering

  override protected def doExecute(): RDD[InternalRow] = {
    // Each task deserialises these, and attributes would take it longer.
    val types = output.map(_.dataType).toArray
    MappedRDD(child.executeColumnar()) { batches =>
      val rowsOf = new BatchRows(types)
      batches.flatMap(rowsOf(_))
    }
  }

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan = copy(child = newChild)
}
