package io.icekeel.pipeline

import scala.jdk.CollectionConverters._

import io.icekeel.functions.Wire
import io.icekeel.proto
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.execution.{ProjectExec, SparkPlan}
import org.apache.spark.sql.types.{DoubleType, FloatType}

/** Has Spark work out `computed`, which no native function can, and gives that after its input's columns. */
final case class DelegateStage(input: Seq[Attribute], computed: Seq[Alias]) extends ProjectingStage {
  override def output: Seq[Attribute] = input ++ computed.map(_.toAttribute)
  override def projections: Seq[Seq[Expression]] = Seq(input ++ computed)
  override def asked: Seq[Attribute] = input.filter(AttributeSet(computed).contains)

  /**
   * Whether Spark is asked just once for a batch's rows with equal operands. A user's function may count its
   * calls, or vary without saying so, and equal floats may differ in their sign.
   */
  def sparesRepeats: Boolean = asked.nonEmpty &&
    asked.map(_.dataType).forall(ty => Wire.field(ty).isRight && ty != FloatType && ty != DoubleType) &&
    !computed.exists(
      _.exists(part => part.isInstanceOf[UserDefinedExpression] || part.isInstanceOf[NonSQLExpression]))

  override def operator: proto.Operator = {
    val delegation = proto.Delegation.newBuilder
      .addAllOperands(asked.map(column => Int.box(input.indexOf(column))).asJava)
      .addAllResults(computed.flatMap(value => Wire.column(value.dataType).toOption).asJava)
      .setSparesRepeats(sparesRepeats)
    proto.Operator.newBuilder.setDelegate(delegation).build
  }

  override def identity: Any =
    (operator, computed.map(value => BindReferences.bindReference(value.child, input).canonicalized))

  override def describe: String = computed.mkString("IcekeelAskSpark[", ", ", "]")

  override def asSparkPlan(child: SparkPlan): SparkPlan = ProjectExec(input ++ computed, child)
}
