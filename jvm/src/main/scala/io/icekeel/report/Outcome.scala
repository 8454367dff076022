package io.icekeel.report

import scala.collection.compat._

/** What the planner made of one scan or write. Planning repeats, so it is counted only when it runs. */
final class Outcome(report: Report, val work: Outcome.Work, val table: String, val route: Outcome.Route) {
  @volatile private var kept: Seq[String] = Nil

  /** The texts of the runtime filters whose keys a later plan will have. As `kept`, they change no rows. */
  @volatile var awaited: Seq[String] = Nil

  /** For the write of a copy-on-write statement: whether it takes the rows of a rewrite. */
  @volatile var isRewrite: Option[Boolean] = None

  def noteRun(): Unit = report.record(this)

  /**
   * Notes work next to this that stays with Spark. It is no argument of the exec, because Spark takes two
   * scans of the same rows for equal, and would drop a copy that differs only in its text.
   */
  def noteKept(what: String, why: String): Unit = synchronized { kept = (kept :+ s"$what: $why").distinct }

  def explains(what: String): Boolean = kept.exists(_.startsWith(s"$what: "))

  def keptText: Option[String] = Option.when(kept.nonEmpty)(kept.mkString("IcekeelKept[", "; ", "]"))

  /** Shown in plans, before iceberg-java's own text. */
  override def toString: String = route.text
}

object Outcome {
  sealed abstract class Work(val plural: String) extends Serializable
  case object Scan extends Work("scans")
  case object Write extends Work("writes")

  sealed abstract class Route(val text: String)
  final class Native(description: String) extends Route(description)
  final class ExplainOnly(description: String) extends Route(s"IcekeelExplainOnly[$description]")
  final class FellBack(reasons: String, val rules: Seq[String]) extends Route(reasons)
}
