package io.icekeel.pipeline

import io.icekeel.functions.Aggregates
import io.icekeel.functions.Expressions.allOf
import io.icekeel.proto
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.{
  AggregateExpression,
  AggregateFunction,
  DeclarativeAggregate,
  Partial
}
import org.apache.spark.sql.execution.{ProjectExec, SparkPlan}
import org.apache.spark.sql.execution.aggregate.HashAggregateExec

/** Spark's partial aggregate. It gives the keys, and then each function's buffers. */
final case class AggregateStage(
    input: Seq[Attribute],
    keys: Seq[Expression],
    functions: Seq[DeclarativeAggregate],
    accumulation: Accumulation,
    output: Seq[Attribute])
    extends Stage {

  override def operator: proto.Operator = proto.Operator.newBuilder.setAggregate(accumulation.native).build

  override def describe: String =
    s"IcekeelAggregate(keys=[${keys.mkString(", ")}], functions=[${functions.mkString(", ")}])"

  override def answerer(): InternalRow => UnsafeRow = {
    val project = UnsafeProjection.create(keys ++ accumulation.operands, input)
    project(_)
  }

  override def inSpark: StageInSpark = new AggregateInSpark(this)

  override def asSparkPlan(child: SparkPlan): SparkPlan = {
    val named = keys.map(Alias(_, "key")())
    HashAggregateExec(
      requiredChildDistributionExpressions = None,
      isStreaming = false,
      numShufflePartitions = None,
      groupingExpressions = named.map(_.toAttribute),
      aggregateExpressions = functions.map(AggregateExpression(_, Partial, isDistinct = false)),
      aggregateAttributes = functions.flatMap(_.aggBufferAttributes),
      initialInputBufferOffset = 0,
      resultExpressions = named.map(_.toAttribute) ++ functions.flatMap(_.inputAggBufferAttributes),
      child = ProjectExec(named ++ input, child)
    )
  }
}

object AggregateStage {

  /** `overflowIsFinal` is as for [[Accumulation]]. */
  def of(
      input: Seq[Attribute],
      keys: Seq[Expression],
      functions: Seq[AggregateFunction],
      output: Seq[Attribute],
      overflowIsFinal: => Option[Boolean]): Either[String, AggregateStage] = for {
    buffers <- allOf(functions.map(Aggregates.translate))
    accumulation <- Accumulation.of(input, keys, buffers.flatten, output, overflowIsFinal)
  } yield AggregateStage(
    input,
    keys,
    functions.map(_.asInstanceOf[DeclarativeAggregate]),
    accumulation,
    output)
}
