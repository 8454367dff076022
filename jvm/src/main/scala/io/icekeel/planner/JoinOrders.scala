package io.icekeel.planner

import io.icekeel.join.NativeJoinExec
import org.apache.spark.sql.catalyst.expressions.{Alias, AttributeSet, SortOrder}
import org.apache.spark.sql.catalyst.plans.logical
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.catalyst.plans.physical.OrderedDistribution
import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.execution.{SortExec, SparkPlan}

/**
 * A sort-merge join gives its rows in the order of its keys, and a hash join does not. This sorts where it
 * matters.
 */
private object JoinOrders {

  /** The columns that a sort above the join is by. */
  private val Sorted: TreeNodeTag[AttributeSet] = TreeNodeTag("icekeelSortedAbove")

  /**
   * Spark drops a sort that a join's order satisfies, before our pass can see it. So the strategy marks the
   * joins.
   */
  def markUnder(sort: logical.Sort): Unit = if (!sort.global) mark(sort.child, sort.references)

  /** Rows that a MERGE writes in the order of its keys make smaller files. */
  def markUnderMerge(merge: LogicalPlan): Unit =
    for (join <- merge.collectFirst { case join: logical.Join => join })
      join.setTagValue(Sorted, join.references)

  private def mark(plan: LogicalPlan, sorted: AttributeSet): Unit = plan match {
    case _: logical.Repartition | _: logical.RepartitionByExpression | _: logical.RebalancePartitions =>
    case _ =>
      val renamed = plan.expressions.collect {
        case alias: Alias if sorted.contains(alias.toAttribute) => alias
      }
      if (plan.isInstanceOf[logical.Join])
        plan.setTagValue(Sorted, sorted ++ plan.getTagValue(Sorted).getOrElse(AttributeSet.empty))
      // One join's order can be another's, by a key that is equal to the sorted one.
      val equated = Some(plan).collect {
        case join: logical.Join if join.references.intersect(sorted).nonEmpty => join.references
      }
      plan.children.foreach(mark(_, sorted ++ AttributeSet(renamed) ++ equated.getOrElse(AttributeSet.empty)))
  }

  /**
   * Sorts `native` as `join` was, if Spark may have dropped a sort for that. A global one too, if its tasks
   * are in order.
   */
  def kept(join: SparkPlan, native: SparkPlan): SparkPlan = {
    val order = join.outputOrdering
    val keys = AttributeSet(order.flatMap(_.children))
    val isReliedOn = order.nonEmpty && join.outputPartitioning.satisfies(OrderedDistribution(order)) ||
      join.logicalLink.forall(_.getTagValue(Sorted).exists(_.intersect(keys).nonEmpty))
    if (isReliedOn && !SortOrder.orderingSatisfies(native.outputOrdering, order))
      InPlaceOf.only(join)(sorted(order, native))
    else native
  }

  /**
   * Gives each of `operator`'s children the order that it requires. A scan that aggregates loses one too,
   * where no shuffle follows: Spark 3.4 has none above a scan of one task.
   */
  def restored(operator: SparkPlan): SparkPlan =
    operator.withNewChildren(
      operator.children.zip(operator.requiredChildOrdering).map { case (child, order) =>
        val isLost = order.nonEmpty && !SortOrder.orderingSatisfies(child.outputOrdering, order)
        if (isLost && child.exists(dropsOrder)) sorted(order, child) else child
      })

  private def dropsOrder(operator: SparkPlan): Boolean =
    operator.isInstanceOf[NativeJoinExec] || NativeScanExec.unapply(operator).exists(_.aggregates)

  private def sorted(order: Seq[SortOrder], rows: SparkPlan): SparkPlan = {
    val sort = SortExec(order, global = false, rows)
    Joined
      .unapply(rows)
      .flatMap(joined => new Feeding(joined.outcome, joined.scan.feedTerms).native(sort).toOption)
      .getOrElse(sort)
  }
}
