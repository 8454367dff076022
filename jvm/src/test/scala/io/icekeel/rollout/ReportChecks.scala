package io.icekeel.rollout

import com.fasterxml.jackson.databind.{JsonNode, ObjectMapper}
import io.icekeel.support.SqlSuite

/** Reads the report as an operator's script would. */
trait ReportChecks extends SqlSuite {
  def report: String = sql("SELECT icekeel_report()").head().getString(0)

  def reportAsJson: JsonNode =
    new ObjectMapper().readTree(sql("SELECT icekeel_report('json')").head().getString(0))

  def figuresOf(table: String): JsonNode =
    reportAsJson
      .get("tables")
      .findParents("table")
      .stream
      .filter(_.get("table").asText == table)
      .findFirst
      .get

  /** The lines of the report that `body` adds to, with the scans and writes added. */
  def reported(body: => Any): Map[String, (Int, Int)] = {
    val Line = " +(.*): scans=(\\d+) writes=(\\d+)".r
    def counts = report
      .split("\n")
      .collect { case Line(label, scans, writes) => (label, (scans.toInt, writes.toInt)) }
      .toMap
    val before = counts.withDefaultValue((0, 0))
    body
    counts.collect {
      case (label, now) if now != before(label) =>
        (label, (now._1 - before(label)._1, now._2 - before(label)._2))
    }
  }
}
