package io.icekeel.feed

import io.icekeel.spark.MappedRDD
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution._
import org.apache.spark.sql.types.DataType

/** An operator whose tasks give [[BatchedRows]]. */
trait FeedExec extends SparkPlan {

  /** Each task deserialises these, and attributes would take it longer. */
  protected def types: Array[DataType] = output.map(_.dataType).toArray
}

/** Passes a native scan's batches on as they are. */
final case class ScanBatchesExec(child: SparkPlan) extends ColumnarToRowTransition with FeedExec {
  override def nodeName: String = "IcekeelBatches"

  override def output: Seq[Attribute] = child.output

  override def outputPartitioning: Partitioning = child.outputPartitioning

  override def outputOrdering: Seq[SortOrder] = child.outputOrdering

  override protected def doExecute(): RDD[InternalRow] = {
    val columns = types
    MappedRDD(child.executeColumnar())(batches => new BatchedRows(batches.map(new BatchCarrier(_)), columns))
  }

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan = copy(child = newChild)
}

/** Picks and renames columns. `ordinals` are their places in the child's. */
final case class PickExec(columns: Seq[NamedExpression], ordinals: Seq[Int], child: SparkPlan)
    extends PartitioningPreservingUnaryExecNode
    with OrderPreservingUnaryExecNode
    with FeedExec {
  override def nodeName: String = "IcekeelProject"

  override def output: Seq[Attribute] = columns.map(_.toAttribute)

  override protected def outputExpressions: Seq[NamedExpression] = columns

  override protected def orderingExpressions: Seq[SortOrder] = child.outputOrdering

  override protected def stringArgs: Iterator[Any] = Iterator(columns)

  override protected def doExecute(): RDD[InternalRow] = {
    val (picked, pickedTypes) = (ordinals.toArray, types)
    MappedRDD(child.execute()) { rows =>
      lazy val project = UnsafeProjection.create(
        picked.indices.map(place => BoundReference(picked(place), pickedTypes(place), nullable = true)))
      val carried = BatchedRows.carried(rows).map[InternalRow] {
        case carrier: BatchCarrier => new BatchCarrier(carrier.whole, picked.map(carrier.ordinals))
        case row => project(row)
      }
      new BatchedRows(carried, pickedTypes)
    }
  }

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan = copy(child = newChild)
}
