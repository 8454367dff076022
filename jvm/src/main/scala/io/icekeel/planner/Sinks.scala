package io.icekeel.planner

import io.icekeel.pipeline.BatchRows
import io.icekeel.read.NativeRowsExec
import io.icekeel.write.BatchHandoffExec
import org.apache.spark.sql.execution._
import org.apache.spark.sql.types.StructType

/**
 * Decides what takes each pipeline's batches: a native write, Spark's generated code, or our maker of rows.
 */
private object Sinks {
  def connect(plan: SparkPlan, isUnderCodegen: Boolean): SparkPlan = plan match {
    case _: ColumnarToRowTransition | _: BatchHandoffExec => plan
    case NativeScanExec(_) =>
      if (needsRows(plan.schema, isUnderCodegen)) InPlaceOf(plan)(NativeRowsExec(plan)) else plan
    case _ =>
      handedOff(plan).getOrElse {
        Kept.note(plan)
        // A union passes on the batches of the scans under it.
        val readsColumns =
          if (plan.isInstanceOf[UnionExec]) isUnderCodegen else plan.isInstanceOf[CodegenSupport]
        plan.mapChildren(connect(_, readsColumns))
      }
  }

  /**
   * Generated code reads flat columns where they lie, and only the values that it needs. Anything else, such
   * as a shuffle, needs whole rows, which the library makes faster than Spark. Nested columns always become
   * rows, for the reason that [[BatchRows]] gives.
   */
  private def needsRows(schema: StructType, isUnderCodegen: Boolean): Boolean =
    BatchRows.isNested(schema) || !isUnderCodegen && BatchRows.hasPlainLayout(schema)

  /** Spares columns the round trip through rows on their way into a native write. */
  private def handedOff(plan: SparkPlan): Option[SparkPlan] = for {
    write <- NativeWrite.of(plan)
    feeding <- write.feeding
    query <- plan.children.find(!_.isInstanceOf[BatchHandoffExec])
    fed <- Some(feeding.convert(query)).filter(Feeding.givesBatches)
    handoff = InPlaceOf(query)(BatchHandoffExec(write.isStream, connect(fed, isUnderCodegen = false)))
  } yield plan.withNewChildren(Seq(handoff))
}
