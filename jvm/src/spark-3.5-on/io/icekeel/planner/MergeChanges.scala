package io.icekeel.planner

import io.icekeel.rowlevel.Change
import io.icekeel.spark.MergeShims
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeReference, Expression, Literal}
import org.apache.spark.sql.catalyst.optimizer.{CollapseProject, ColumnPruning, PushDownPredicates}
import org.apache.spark.sql.catalyst.plans.{FullOuter, Inner, JoinType, LeftOuter, RightOuter}
import org.apache.spark.sql.catalyst.plans.logical.{Join, LogicalPlan, MergeRows}
import org.apache.spark.sql.catalyst.plans.logical.MergeRows.{Discard, Instruction, Keep}
import org.apache.spark.sql.types.{IntegerType, LongType}

/**
 * Turns a copy-on-write MERGE into the query of its [[Change]]s. Spark's own operator still picks each row's
 * clause, but sees no row that only needs copying.
 *
 * @param stored
 *   the scan's column for each of `written`
 */
private final class MergeChanges(
    merge: MergeRows,
    written: Seq[Attribute],
    stored: Seq[Attribute],
    finder: Finder) {
  private val ordinals: Seq[Int] = written.map(column => merge.output.indexWhere(_.exprId == column.exprId))
  private val noRow: Seq[Expression] = written.map(column => Literal(null, column.dataType))

  /** Spark ends the clauses for rows of the target with one that keeps the row. */
  private def copies(instruction: Instruction): Boolean = instruction match {
    case keep: Keep =>
      keep.condition == Literal.TrueLiteral && ordinals
        .map(keep.output)
        .corresponds(stored)(_.semanticEquals(_))
    case _ => false
  }

  private def deletesAll(instruction: Instruction): Boolean = instruction == Discard(Literal.TrueLiteral)

  def query: Either[String, LogicalPlan] = for {
    _ <- Either.cond(
      merge.checkCardinality || merge.matchedInstructions.headOption.exists(deletesAll),
      (),
      "Spark copies a row once for each match of a MERGE with no WHEN MATCHED"
    )
    endings = Seq(merge.matchedInstructions, merge.notMatchedBySourceInstructions).map(_.lastOption)
    joined <- finder
      .under(merge.child, None) { case join: Join => rejoined(join) }
      .filter(_ => endings.forall(_.exists(copies)))
      .toRight(Rewriting.UnknownShape)
  } yield {
    val leading = Seq("change" -> IntegerType, "file_id" -> LongType, "position" -> LongType)
    val changes = merge.copy(
      matchedInstructions = merge.matchedInstructions.init.map(ofTarget) :+
        giving(merge.matchedInstructions.last, (Literal(Change.Touches) +: finder.place) ++ noRow),
      notMatchedInstructions = merge.notMatchedInstructions.map(insert =>
        giving(
          insert,
          Seq(Literal(Change.Adds), Literal(null, LongType), Literal(null, LongType)) ++ rowOf(insert))),
      notMatchedBySourceInstructions = merge.notMatchedBySourceInstructions.init.map(ofTarget),
      // The rewrite sees to that, by the rows' positions.
      checkCardinality = false,
      output = (leading ++ written.map(column => (column.name, column.dataType))).map { case (name, ty) =>
        AttributeReference(name, ty)()
      },
      child = joined
    )
    // The whole optimiser might add a filter that evaluates the source again.
    Seq(ColumnPruning, CollapseProject, PushDownPredicates, ColumnPruning, CollapseProject)
      .foldLeft[LogicalPlan](changes)((plan, rule) => rule(plan))
  }

  private def rejoined(join: Join): Option[LogicalPlan] = {
    val needsTarget = merge.notMatchedBySourceInstructions.size > 1
    val kind: Option[JoinType] = Some(join.joinType).collect {
      case FullOuter => if (needsTarget) FullOuter else RightOuter
      case LeftOuter => if (needsTarget) LeftOuter else Inner
    }
    for (joinType <- kind; left <- finder.under(join.left, None)(PartialFunction.empty))
      yield join.copy(left = left, joinType = joinType)
  }

  private def ofTarget(instruction: Instruction): Instruction = instruction match {
    case Discard(condition) =>
      MergeShims.deleting(condition, (Literal(Change.Removes) +: finder.place) ++ noRow)
    case update => giving(update, (Literal(Change.Replaces) +: finder.place) ++ rowOf(update))
  }

  private def rowOf(keep: Instruction): Seq[Expression] = ordinals.map(keep.asInstanceOf[Keep].output)

  private def giving(keep: Instruction, output: Seq[Expression]): Instruction =
    keep.asInstanceOf[Keep].copy(output = output)
}
