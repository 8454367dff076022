package io.icekeel.report

import scala.collection.compat._

import io.icekeel.gate.{Fallback, TableRules}
import io.icekeel.spark.SparkLine

/** What the planner made of one scan or write. Planning repeats, so it is counted only when it runs. */
final class Outcome(report: Report, val work: Outcome.Work, val table: String, val route: Outcome.Route) {
  @volatile private var kept: Seq[String] = Nil

  /** The texts of the runtime filters whose keys a later plan will have. As `kept`, they change no rows. */
  @volatile var awaited: Seq[String] = Nil

  /** For the write of a copy-on-write statement: whether it takes the rows of a rewrite. */
  @volatile var isRewrite: Option[Boolean] = None

  /**
   * In a dry run, the native steps that its rows would have taken. None until the plan has been rehearsed.
   */
  @volatile var rehearsed: Option[Seq[String]] = None

  def isDryRun: Boolean = route.isInstanceOf[Outcome.ExplainOnly]

  def account: Account = Account(Report.shown(table), route.cause)

  def meter: Meter = new Meter(report.usages, work, account)

  /** For work that stays with iceberg-java. None where there is nothing to gain. */
  def javaMeter: Option[Meter] = route match {
    case declined: Outcome.FellBack if declined.isMetadataTable => None
    case _ => Option.when(SparkLine.isRunning)(meter)
  }

  def noteRun(): Unit = report.record(this)

  /**
   * Notes work next to this that stays with Spark. It is no argument of the exec, because Spark takes two
   * scans of the same rows for equal, and would drop a copy that differs only in its text.
   */
  def noteKept(what: String, why: String): Unit = synchronized { kept = (kept :+ s"$what: $why").distinct }

  def explains(what: String): Boolean = kept.exists(_.startsWith(s"$what: "))

  def keptText: Option[String] = Option.when(kept.nonEmpty)(kept.mkString("IcekeelKept[", "; ", "]"))

  /** Shown in plans, before iceberg-java's own text. */
  override def toString: String =
    if (isDryRun) (route.text +: rehearsed.toSeq.flatten).mkString("IcekeelExplainOnly[", " ", "]")
    else route.text
}

object Outcome {
  sealed abstract class Work extends Serializable
  case object Scan extends Work
  case object Write extends Work

  /** `cause` is as in [[Account]]. */
  sealed abstract class Route(val text: String, val cause: String)
  final class Native(description: String) extends Route(description, "")
  final class ExplainOnly(description: String) extends Route(description, Advice.DryRun)

  final class FellBack(fallback: Fallback) extends Route(fallback.toString, fallback.rules.mkString(", ")) {
    def rules: Seq[String] = fallback.rules

    def isMetadataTable: Boolean = rules.contains(TableRules.MetadataTable.id)

    def action: String = Report.shown(fallback.reasons.map(_.sentence).mkString("; "))
  }
}
