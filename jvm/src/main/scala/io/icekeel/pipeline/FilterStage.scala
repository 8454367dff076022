package io.icekeel.pipeline

import scala.jdk.CollectionConverters._

import io.icekeel.functions.{Expressions, SubqueryValue}
import io.icekeel.proto
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.execution.{FilterExec, ProjectExec, SparkPlan}

/** Drops rows. `output` is those of `input` that it passes on. */
final case class FilterStage(
    input: Seq[Attribute],
    conjuncts: Seq[Expression],
    native: Seq[proto.Expression],
    output: Seq[Attribute])
    extends Stage {

  /** Of the output's columns in the input. */
  def places: Seq[Int] = output.map(_.exprId).map(input.map(_.exprId).zipWithIndex.toMap)

  override def operator: proto.Operator = {
    val filter = proto.Filter.newBuilder
      .addAllConjuncts(native.asJava)
      .addAllColumns(places.map(Int.box).asJava)
    proto.Operator.newBuilder.setFilter(filter).build
  }

  override def identity: Any =
    (
      operator,
      conjuncts.map(
        Some(_).filter(SubqueryValue.isIn).map(BindReferences.bindReference(_, input).canonicalized)))

  /**
   * With the values that its subqueries have by now. Spark sees to a constant that fails, if a row gets to
   * it.
   */
  def settled: FilterStage = copy(native = conjuncts.zip(native).map { case (conjunct, planned) =>
    if (SubqueryValue.isIn(conjunct)) new Expressions(input).value(conjunct).getOrElse(Expressions.inDoubt)
    else planned
  })

  override def describe: String = conjuncts.mkString("IcekeelFilter[", ", ", "]")

  override def answerer(): InternalRow => UnsafeRow = new RowTest(conjuncts, input).answerer()

  override def inSpark: StageInSpark = new FilterInSpark(this)

  override def asSparkPlan(child: SparkPlan): SparkPlan =
    ProjectExec(output, FilterExec(conjuncts.reduce(And), child))
}
