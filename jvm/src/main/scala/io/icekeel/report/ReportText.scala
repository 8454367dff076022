package io.icekeel.report

import scala.collection.compat._

import io.icekeel.memory.MemoryBudget
import io.icekeel.spark.SparkInternals.{bytesText, millisText}

/** The report as it is logged, and as `icekeel_report()` gives it. */
private object ReportText {
  private val MostTablesNamed: Int = 3

  def of(summary: Summary): String = {
    import summary._
    val lines = Seq(
      s"native: ${work(native)}",
      s"would have been native: ${work(wouldBeNative)}",
      s"fell back: ${work(fellBack)}") ++
      fallbacks.map(line => s"  ${line.cause}, ${line.table}: ${work(line.counts)}") ++
      Option.when(metadataTables != Counts())(
        s"metadata tables, which need no change: ${work(metadataTables)}") ++
      Option.when(rewritten + keptFromRewrite > 0)(
        s"copy-on-write statements: rewritten=$rewritten kept=$keptFromRewrite") ++
      section(
        s"finished by iceberg-java: ${uses(net.map(_.counts).foldLeft(Counts())(_ + _))}",
        net.map(line =>
          s"${line.cause}, ${line.table}: ${uses(line.counts)}${MemoryBudget.advice(line.sufficientOverhead)}")
      ) ++
      section("bytes and task time by route:", tables.map(table)) ++
      section(
        "changes that would move the most bytes to native:",
        advice.map(change =>
          s"${bytesText(change.bytes)} of ${named(change.tables)} (${change.cause}): ${change.action}")
      )
    ("Icekeel report" +: lines.map("  " + _)).mkString("\n")
  }

  def named(tables: Seq[String]): String = tables.take(MostTablesNamed).mkString(", ") +
    (if (tables.size > MostTablesNamed) s" and ${tables.size - MostTablesNamed} more" else "")

  private def section(heading: String, lines: Seq[String]): Seq[String] =
    if (lines.isEmpty) Nil else heading +: lines.map("  " + _)

  private def work(counts: Counts): String = s"scans=${counts.scans} writes=${counts.writes}"

  private def uses(counts: Counts): String = s"splits=${counts.scans} writers=${counts.writes}"

  private def table(table: Summary.Table): String = {
    val routes = table.usage.byRoute.map { case (route, traffic) =>
      s"$route ${bytesText(traffic.bytes)} in ${millisText(traffic.millis)}"
    }
    s"${table.name}: ${routes.mkString(", ")}; " +
      s"verified=${table.usage.tasksVerified} differences=${table.usage.differences} net=${table.netUses}"
  }
}
