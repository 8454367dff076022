package io.icekeel.planner

import scala.collection.compat._

import io.icekeel.iceberg.{Iceberg, ReplacedFiles}
import io.icekeel.pipeline.ProjectStage
import io.icekeel.rowlevel.{Change, Copying, Patching, Rewrite, RewriteJob}
import io.icekeel.spark.RowLevelShims
import io.icekeel.write.IcekeelWrite
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.expressions.{Alias, Attribute, AttributeSet, Expression, Literal}
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.connector.write.RowLevelOperation.Command
import org.apache.spark.sql.execution.datasources.v2.{DataSourceV2Relation, DataSourceV2ScanRelation}
import org.apache.spark.sql.types.LongType

/** Plans a copy-on-write statement, whose scan of its table is `scanned`, as a [[Rewrite]] of its changes. */
private final class Rewriting(
    session: SparkSession,
    statement: ReplaceData,
    scanned: DataSourceV2ScanRelation,
    write: IcekeelWrite) {
  import Rewriting._

  private val layout: WriteLayout = new WriteLayout(statement.query)
  private val written: Seq[Attribute] = RowLevelShims.writtenColumns(statement)
  private val stored: Seq[Attribute] = written.flatMap(column => scanned.output.find(_.name == column.name))
  private val target: ReplacedFiles =
    Iceberg.of(scanned.scan).replacedFiles(scanned.scan, statement.write.get)
  private lazy val finder: Finder =
    new Finder(scanned, statement.originalTable.asInstanceOf[DataSourceV2Relation], target)
  private lazy val copied: Seq[Attribute] = stored :+ finder.position

  /** The write and its new query, or why the statement stays on Spark's plan. */
  def planned: Either[String, (IcekeelWrite, LogicalPlan)] = for {
    _ <- refusal.toLeft(())
    iceberg = target.scanOf(copied.map(_.name))
    scan <- new Wrappers(session).nativeScan(iceberg, copied).toRight("its scan is not native")
    inPlace = assignments
    changes <- changesQuery(inPlace.nonEmpty).filterOrElse(!scansTarget(_), UnknownShape)
  } yield {
    val job = new RewriteJob(
      target,
      Copying(iceberg, scan, copied, inPlace, inPlace.flatMap(Patching.of(_, target, write.job))),
      replacesAll = !finder.narrowsFiles(layout.body),
      isOnceEach = Some(layout.body).collect { case merge: MergeRows => merge }.exists(_.checkCardinality),
      if (layout.isRanged) layout.order else Nil,
      write.job.verified
    )
    val output =
      written.zip(stored).map { case (column, kept) => kept.withExprId(column.exprId).withNullability(true) }
    val rewrite: LogicalPlan = Rewrite(job, output, finder.narrowed(changes))
    (write.checkedBy(job.checking), layout.sort.fold(rewrite)(_.withNewChildren(Seq(rewrite))))
  }

  private def refusal: Option[String] = {
    lazy val files = target.files
    def hasKnownShape: Boolean = Seq(written, stored).forall(_.size == write.job.rowSchema.size) &&
      AttributeSet(layout.order).subsetOf(AttributeSet(written))
    Option
      .when(scanned.keyGroupedPartitioning.nonEmpty)("the scan's grouping may spare its shuffles")
      .orElse(Option.unless(target.haveOneSpec)("some files have an older partition spec"))
      .orElse(Option.when(files.exists(_.rows > MostRows))(s"a file has over $MostRows rows"))
      .orElse(Option.when(files.map(_.id).toSet.size < files.size)("the table lists a file twice"))
      .orElse(Option.unless(hasKnownShape)(UnknownShape))
  }

  /** The stage of an UPDATE that is native, and after which every row is still in its partition and order. */
  private def assignments: Option[ProjectStage] = {
    def overScan(plan: LogicalPlan, values: Seq[Expression]): Option[Seq[Expression]] = plan match {
      case Project(columns, child) => overScan(child, values.map(Inlined(columns)))
      case Filter(condition, child) if finder.otherConjuncts(condition).isEmpty => overScan(child, values)
      case _ => Some(values).filter(_ => plan eq scanned)
    }
    val placing = target.partitionColumns ++ AttributeSet(layout.order).toSeq.map(_.name)
    for {
      values <- overScan(layout.body, written) if statement.operation.command == Command.UPDATE
      if AttributeSet(values).subsetOf(AttributeSet(copied))
      columns = values.zip(stored).map { case (value, column) =>
        if (value.semanticEquals(column)) column else Alias(value, column.name)()
      }
      if columns.forall(column => column.isInstanceOf[Attribute] || !placing(column.name))
      stage <- ProjectStage.of(copied, columns).toOption
    } yield stage
  }

  private def changesQuery(isInPlace: Boolean): Either[String, LogicalPlan] = {
    val condition = Some(statement.condition).filter(_.references.subsetOf(scanned.outputSet))
    def giving(kind: Int, values: Seq[Expression])(rows: LogicalPlan): LogicalPlan =
      session.sessionState.optimizer
        .execute(Project((Literal(kind) +: values).map(Alias(_, "change")()), rows))
    def matching: Option[LogicalPlan] = condition.map(test => finder.rows(Some(test)))
    // With a subquery, Spark unites the updated rows and the others.
    def updated: Option[LogicalPlan] = condition.flatMap(_ =>
      finder.under(layout.body, condition) {
        case union: Union if union.children.size == 2 =>
          finder.under(union.children.head, None)(PartialFunction.empty)
      })
    (statement.operation.command, layout.body) match {
      case (Command.MERGE, merge: MergeRows) => new MergeChanges(merge, written, stored, finder).query
      case (Command.DELETE, _) => matching.map(giving(Change.Removes, finder.place)).toRight(UnknownShape)
      case (Command.UPDATE, body) if isInPlace && !finder.narrowsFiles(body) =>
        Right(LocalRelation(finder.place))
      case (Command.UPDATE, _) if isInPlace =>
        matching
          .map(giving(Change.Touches, Seq(finder.place.head, Literal(null, LongType))))
          .toRight(UnknownShape)
      case (Command.UPDATE, _) =>
        updated.map(giving(Change.Replaces, finder.place ++ written)).toRight(UnknownShape)
      case _ => Left(UnknownShape)
    }
  }

  private def scansTarget(plan: LogicalPlan): Boolean = plan
    .collectWithSubqueries { case relation: DataSourceV2ScanRelation =>
      relation.scan eq scanned.scan
    }
    .contains(true)
}

private object Rewriting {
  val UnknownShape: String = "Spark's plan for it has a shape that is not known"

  /** A task holds a bit for each position of the file that it is copying. */
  private val MostRows: Long = 1L << 28
}
