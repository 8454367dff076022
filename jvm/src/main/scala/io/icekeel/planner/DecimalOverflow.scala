package io.icekeel.planner

import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.internal.SQLConf

/**
 * What Spark makes of a decimal sum that leaves its precision and comes back. In an `UnsafeRow` it turns null
 * for good. In an object or a variable of generated code it recovers.
 */
private object DecimalOverflow {

  /** None if that is only settled when the query runs. */
  def isFinal(partial: BaseAggregateExec, isGenerated: Boolean): Option[Boolean] = {
    val conf = partial.conf
    val buffers = partial.aggregateExpressions.flatMap(_.aggregateFunction.aggBufferAttributes)
    // Spark drops generated code that turns out longer than this limit. No method can pass the default.
    def mayDropCode = SQLConf.WHOLESTAGE_HUGE_METHOD_LIMIT.defaultValue.exists(conf.hugeMethodLimit < _)
    if (!buffers.forall(buffer => UnsafeRow.isMutable(buffer.dataType))) Some(false)
    else if (!isGenerated) Some(true)
    else if (partial.groupingExpressions.isEmpty) Some(false).filterNot(_ => mayDropCode)
    else Some(true).filterNot(_ => conf.enableVectorizedHashMap)
  }
}
