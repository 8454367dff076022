package io.icekeel.planner

import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.sql.execution.{CollapseCodegenStages, WholeStageCodegenExec}
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.internal.SQLConf

/**
 * What Spark makes of a decimal sum that leaves its precision and comes back. In an `UnsafeRow` it turns null
 * for good. In an object or a variable of generated code it recovers.
 */
private object DecimalOverflow {

  def isGenerated(aggregate: BaseAggregateExec): Boolean =
    CollapseCodegenStages().apply(aggregate).isInstanceOf[WholeStageCodegenExec]

  /** None if that is only settled when the query runs. */
  def isFinal(aggregate: BaseAggregateExec): Option[Boolean] = {
    val conf = aggregate.conf
    val buffers = aggregate.aggregateExpressions.flatMap(_.aggregateFunction.aggBufferAttributes)
    // Spark drops generated code that turns out longer than this limit. No method can pass the default.
    def mayDropCode = SQLConf.WHOLESTAGE_HUGE_METHOD_LIMIT.defaultValue.exists(conf.hugeMethodLimit < _)
    // With no shuffle above it, Spark's sum never passes through a row.
    def isLastStep = aggregate.child.outputPartitioning.numPartitions == 1
    if (!buffers.forall(buffer => UnsafeRow.isMutable(buffer.dataType))) Some(false)
    else if (!isGenerated(aggregate)) Some(true)
    else if (aggregate.groupingExpressions.isEmpty) Some(false).filterNot(_ => mayDropCode || isLastStep)
    else Some(true).filterNot(_ => conf.enableVectorizedHashMap)
  }
}
