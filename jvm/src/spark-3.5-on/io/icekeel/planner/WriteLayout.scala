package io.icekeel.planner

import org.apache.spark.sql.catalyst.expressions.{Attribute, SortOrder}
import org.apache.spark.sql.catalyst.plans.logical._

/** A row-level statement's query, apart from the shuffle and sort that its write has asked for. */
private final class WriteLayout(query: LogicalPlan) {
  private val layers: Seq[LogicalPlan] = Iterator
    .iterate(query)(_.children.head)
    .takeWhile {
      case _: Sort | _: RebalancePartitions | _: RepartitionByExpression => true
      case Project(columns, _) => columns.forall(_.isInstanceOf[Attribute])
      case _ => false
    }
    .toList

  val body: LogicalPlan = layers.lastOption.fold(query)(_.children.head)

  val sort: Option[Sort] = layers.collectFirst { case sort: Sort => sort }

  def order: Seq[SortOrder] = sort.toSeq.flatMap(_.order)

  def isRanged: Boolean = layers.exists {
    case shuffle: HasPartitionExpressions => shuffle.partitionExpressions.exists(_.isInstanceOf[SortOrder])
    case _ => false
  }

  /** Puts `operator` below the shuffle and the sort. It must pass on its child's columns in their places. */
  def above(operator: LogicalPlan => LogicalPlan): Option[LogicalPlan] = {
    val (upper, lower) = layers.span(!_.isInstanceOf[Project])
    Some(upper.foldRight(operator(lower.headOption.getOrElse(body)))((layer, child) =>
      layer.withNewChildren(Seq(child))))
      .filter(_ => lower.forall(_.isInstanceOf[Project]))
  }
}
