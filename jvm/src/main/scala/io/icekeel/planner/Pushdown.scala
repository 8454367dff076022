package io.icekeel.planner

import io.icekeel.Settings
import io.icekeel.compute.{Aggregates, Conjuncts, Pushed}
import io.icekeel.read.IcekeelScan
import io.icekeel.spark.SparkLine
import org.apache.spark.sql.catalyst.expressions.{AliasHelper, And, Attribute, Expression}
import org.apache.spark.sql.catalyst.expressions.aggregate.{AggregateFunction, Partial}
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.aggregate.{BaseAggregateExec, HashAggregateExec, SortAggregateExec}
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec

/**
 * Moves work into a native scan. The scan's exec stays Spark's, whatever it then gives, so dynamic pruning
 * and locality stay as they are.
 */
private object Pushdown extends AliasHelper {
  private object NativeScan {
    def unapply(plan: SparkPlan): Option[(BatchScanExec, IcekeelScan)] =
      Some(plan).collect { case exec: BatchScanExec => (exec, exec.scan) }.collect {
        case (exec, scan: IcekeelScan) => (exec, scan)
      }
  }

  private def swap(exec: BatchScanExec, scan: IcekeelScan, work: Pushed): SparkPlan =
    SparkLine.swapArgument[SparkPlan](exec, scan, scan.doing(work))

  /** `plan` is Spark's for a scan with its filter and projection. */
  def filter(plan: SparkPlan): SparkPlan = plan.transformUp {
    case FilterExec(condition, NativeScan(exec, scan)) =>
      val conjuncts = Conjuncts.of(Some(condition), exec.output)
      // Conjuncts left to Spark need not travel to the executors with the scan.
      val filtered = swap(exec, scan, Pushed(exec.output, conjuncts.copy(kept = Nil)))
      conjuncts.kept.reduceOption(And).fold(filtered)(FilterExec(_, filtered))
  }

  /** A scan that gives what `partial` would make of `rows`, if nothing but a projection lies between them. */
  def aggregate(partial: BaseAggregateExec, rows: SparkPlan): Option[SparkPlan] = {
    val (aliases, source) = rows match {
      case ProjectExec(columns, child) => (getAliasMap(columns), child)
      case _ => (getAliasMap(Nil), rows)
    }
    def inlined(expression: Expression): Expression = replaceAlias(expression, aliases)
    val buffers = partial.aggregateExpressions.flatMap(_.aggregateFunction.inputAggBufferAttributes)
    val isPlain = (partial.isInstanceOf[HashAggregateExec] || partial.isInstanceOf[SortAggregateExec]) &&
      partial.aggregateExpressions.forall(own => own.mode == Partial && own.filter.isEmpty) &&
      partial.requiredChildDistributionExpressions.isEmpty &&
      partial.output.map(_.exprId) == (partial.groupingExpressions ++ buffers).map(_.exprId)
    for {
      (exec, scan) <- NativeScan.unapply(source)
      // A scan that is grouped by its partitions spares the final aggregate a shuffle.
      if isPlain && exec.keyGroupedPartitioning.isEmpty && exec.ordering.isEmpty
      aggregates <- Aggregates.of(
        partial.groupingExpressions.map(inlined),
        partial.aggregateExpressions.map(own =>
          inlined(own.aggregateFunction).asInstanceOf[AggregateFunction]),
        exec.output,
        isHashed = partial.isInstanceOf[HashAggregateExec] && partial.groupingExpressions.nonEmpty
      )
    } yield {
      val aggregating = swap(exec, scan, scan.pushed.copy(input = exec.output, aggregates = Some(aggregates)))
      SparkLine.swapArgument[SparkPlan](aggregating, exec.output, partial.output: Seq[Attribute])
    }
  }

  /** `plan` with the scan at its foot told that only `rows` are wanted, if nothing on the way drops any. */
  def limit(plan: SparkPlan, rows: Int): SparkPlan = plan match {
    case project: ProjectExec => project.withNewChildren(Seq(limit(project.child, rows)))
    case NativeScan(exec, scan) if scan.pushed.aggregates.isEmpty =>
      swap(exec, scan, scan.pushed.copy(limit = Some(rows)))
    case _ => plan
  }
}

/** Spark plans a limit before what lies under it, so only the finished plan shows the two together. */
object LimitRule extends ColumnarRule {

  /** Past this, fetching ahead pays. */
  private val MaxRows: Int = 100000

  override def preColumnarTransitions: Rule[SparkPlan] = new Rule[SparkPlan] {
    override def apply(plan: SparkPlan): SparkPlan = plan.transformUp {
      case node: LimitExec
          if (node.isInstanceOf[CollectLimitExec] || node.isInstanceOf[LocalLimitExec]) &&
            node.limit >= 0 && node.limit <= MaxRows && Settings.PushdownEnabled.get(conf) =>
        node.withNewChildren(Seq(Pushdown.limit(node.child, node.limit)))
    }
  }
}
