package io.icekeel.report

import org.json4s.JsonAST.{JObject, JValue}
import org.json4s.JsonDSL._

/** The report for programs. `docs/rollout.md` lists its fields. */
object ReportJson {
  def of(summary: Summary): JValue =
    ("native" -> work(summary.native)) ~
      ("wouldBeNative" -> work(summary.wouldBeNative)) ~
      ("fellBack" -> work(summary.fellBack)) ~
      ("metadataTables" -> work(summary.metadataTables)) ~
      ("fallbacks" -> summary.fallbacks.map(line =>
        ("rule" -> line.cause) ~ ("table" -> line.table) ~ work(line.counts))) ~
      ("copyOnWrite" -> ("rewritten" -> summary.rewritten) ~ ("kept" -> summary.keptFromRewrite)) ~
      ("net" -> summary.net.map(netUse)) ~
      ("tables" -> summary.tables.map(table)) ~
      ("advice" -> summary.advice.map(change =>
        ("bytes" -> change.bytes) ~ ("cause" -> change.cause) ~ ("tables" -> change.tables) ~ ("action" -> change.action)))

  private def work(counts: Counts): JObject = ("scans" -> counts.scans) ~ ("writes" -> counts.writes)

  private def netUse(line: Summary.Line): JObject =
    ("cause" -> line.cause) ~ ("table" -> line.table) ~ ("splits" -> line.counts.scans) ~
      ("writers" -> line.counts.writes) ~ ("sufficientOverheadBytes" -> line.sufficientOverhead)

  private def table(table: Summary.Table): JObject = {
    val routes = table.usage.byRoute.map { case (route, traffic) =>
      (route, ("bytes" -> traffic.bytes) ~ ("taskMillis" -> traffic.millis))
    }
    ("table" -> table.name) ~ JObject(routes.toList) ~ ("tasksVerified" -> table.usage.tasksVerified) ~
      ("differences" -> table.usage.differences) ~ ("netUses" -> table.netUses)
  }
}
