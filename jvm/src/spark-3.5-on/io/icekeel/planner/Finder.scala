package io.icekeel.planner

import io.icekeel.iceberg.{ReplacedFiles, TargetFile}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.planning.PhysicalOperation
import org.apache.spark.sql.catalyst.plans.{LeftExistence, LeftOuter}
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.connector.read.Scan
import org.apache.spark.sql.execution.datasources.v2.{DataSourceV2Relation, DataSourceV2ScanRelation}
import org.apache.spark.sql.types.LongType

/**
 * The scan that finds the changes of a copy-on-write statement. It takes the place of `scanned`, which may
 * drop no row, as a scan of `table` that may.
 */
private final class Finder(
    scanned: DataSourceV2ScanRelation,
    table: DataSourceV2Relation,
    target: ReplacedFiles)
    extends PredicateHelper {
  val position: AttributeReference = scanned.output
    .find(_.name == ReplacedFiles.PositionColumn)
    .getOrElse(AttributeReference(ReplacedFiles.PositionColumn, LongType, nullable = false)())

  private val location: Attribute = scanned.output.find(_.name == ReplacedFiles.FileColumn).get
  private val fileId: Alias = Alias(TargetFile.idOf(location), "file_id")()
  private val columns: Seq[AttributeReference] = (scanned.output :+ position).distinct
  private val wide: Scan = target.scanOf(columns.map(_.name))

  /** A row's file and position. An outer join may make them null. */
  val place: Seq[Attribute] = Seq(fileId.toAttribute, position).map(_.withNullability(true))

  def rows(condition: Option[Expression]): LogicalPlan = {
    val all: LogicalPlan = DataSourceV2ScanRelation(table, wide, columns)
    Project(columns :+ fileId, condition.fold(all)(Filter(_, all)))
  }

  /** Whether Spark has put its own search for the touched files above the scan. */
  def narrowsFiles(plan: LogicalPlan): Boolean = plan.exists {
    case Filter(condition, child) =>
      (child eq scanned) && splitConjunctivePredicates(condition).exists(picksFiles)
    case _ => false
  }

  private def picksFiles(conjunct: Expression): Boolean =
    conjunct.isInstanceOf[DynamicPruning] && conjunct.references == AttributeSet(location)

  def otherConjuncts(condition: Expression): Seq[Expression] =
    splitConjunctivePredicates(condition).filterNot(picksFiles)

  /**
   * `plan` over this scan's rows, and with their place. None if it has an operator that might not give each
   * of them once at most. `joined` may see to any other operator.
   */
  def under(plan: LogicalPlan, condition: Option[Expression])(
      joined: PartialFunction[LogicalPlan, Option[LogicalPlan]]): Option[LogicalPlan] = {
    def first: Option[LogicalPlan] = under(plan.children.head, condition)(joined)
    def passing: Option[LogicalPlan] = first.map(child => plan.withNewChildren(child +: plan.children.tail))
    plan match {
      case _ if plan eq scanned => Some(rows(condition))
      case _ if joined.isDefinedAt(plan) => joined(plan)
      case Project(list, _) => first.map(Project(list ++ place.filterNot(plan.outputSet.contains), _))
      case Filter(test, _) =>
        first.map(child => otherConjuncts(test).reduceOption(And).fold(child)(Filter(_, child)))
      // These are what subqueries and Python's functions become.
      case Join(_, _, LeftOuter | LeftExistence(_), _, _) | _: BaseEvalPython => passing
      case join: Join if join.joinType.sql == "LEFT SINGLE" => passing
      case _ => None
    }
  }

  /** Has the scan give only the columns that an optimised plan takes of it. */
  def narrowed(plan: LogicalPlan): LogicalPlan = plan.transformDown {
    case above @ PhysicalOperation(_, _, relation: DataSourceV2ScanRelation) if relation.scan eq wide =>
      val used = above.outputSet ++ AttributeSet(
        above.flatMap(node => if (node eq relation) Nil else node.references.toSeq))
      val output = relation.output.filter(used.contains)
      above.transformUp {
        case leaf if leaf eq relation =>
          DataSourceV2ScanRelation(table, target.scanOf(output.map(_.name)), output)
      }
  }
}
