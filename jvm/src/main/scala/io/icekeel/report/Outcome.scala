package io.icekeel.report

/** What the planner made of one scan or write. Planning repeats, so it is counted only when it runs. */
final class Outcome(report: Report, val work: Outcome.Work, val table: String, val route: Outcome.Route) {
  def noteRun(): Unit = report.record(this)

  /** Shown in plans, before iceberg-java's own text. */
  override def toString: String = route.text
}

object Outcome {
  sealed abstract class Work(val plural: String)
  case object Scan extends Work("scans")
  case object Write extends Work("writes")

  sealed abstract class Route(val text: String)
  final class Native(description: String) extends Route(description)
  final class ExplainOnly(description: String) extends Route(s"IcekeelExplainOnly[$description]")
  final class FellBack(reasons: String, val rules: Seq[String]) extends Route(reasons)
}
