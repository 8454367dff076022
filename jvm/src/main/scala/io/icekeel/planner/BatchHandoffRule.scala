package io.icekeel.planner

import io.icekeel.write.{BatchHandoffExec, IcekeelWrite}
import org.apache.spark.sql.catalyst.expressions.{Alias, Attribute, Expression, NamedExpression}
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.{ColumnarRule, ColumnarToRowExec, ProjectExec, SparkPlan}
import org.apache.spark.sql.execution.datasources.v2.{ReplaceDataExec, V2ExistingTableWriteExec}

/** Spares a native scan's columns the round trip through rows when they go straight into a native write. */
object BatchHandoffRule extends ColumnarRule {
  override def postColumnarTransitions: Rule[SparkPlan] = new Rule[SparkPlan] {
    override def apply(plan: SparkPlan): SparkPlan = plan.transformDown {
      // `ReplaceDataExec` looks into each row.
      case write: V2ExistingTableWriteExec if takesBatches(write) && !write.isInstanceOf[ReplaceDataExec] =>
        handoff(write.query, write.query.output).fold[SparkPlan](write) { case (scan, ordinals) =>
          write.withNewChildren(Seq(BatchHandoffExec(write.query.output, ordinals, scan)))
        }
    }
  }

  private def takesBatches(exec: V2ExistingTableWriteExec): Boolean = exec.write match {
    case write: IcekeelWrite => write.job.rowSchema.size == exec.query.output.size
    case _ => false
  }

  /** The scan under `plan` and the place of each of `wanted` in it, if only renames lie between. */
  private def handoff(plan: SparkPlan, wanted: Seq[Attribute]): Option[(SparkPlan, Seq[Int])] = {
    def placeIn(columns: Seq[NamedExpression]): Seq[Int] =
      wanted.map(column => columns.indexWhere(_.exprId == column.exprId))
    plan match {
      case ColumnarToRowExec(NativeScanExec(scan, _)) =>
        Some((scan, placeIn(scan.output)))
      case ProjectExec(columns, child) if columns.forall(source(_).nonEmpty) =>
        handoff(child, placeIn(columns).flatMap(index => source(columns(index))))
      case _ => None
    }
  }

  private def source(column: Expression): Option[Attribute] = column match {
    case attribute: Attribute => Some(attribute)
    case alias: Alias => source(alias.child)
    case _ => None
  }
}
