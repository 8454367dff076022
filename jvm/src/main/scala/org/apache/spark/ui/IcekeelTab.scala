package org.apache.spark.ui

import scala.xml.Node

import io.icekeel.report.{Report, ReportJson, ReportPage}
import io.icekeel.spark.SparkLine
import org.apache.spark.SparkContext
import org.json4s.JsonAST.JValue

/** It lies in Spark's package, since Spark shows the classes of its UI to no other. */
object IcekeelTab {
  def attach(application: SparkContext, report: Report): Unit =
    for (ui <- application.ui if SparkLine.isRunning) ui.attachTab(new Tab(ui, report))

  private final class Tab(ui: SparkUI, report: Report) extends SparkUITab(ui, "icekeel") {
    attachPage(new WebUIPage("") {
      override def render(request: SparkLine.WebRequest): Seq[Node] =
        UIUtils.headerSparkPage(request, "Icekeel", ReportPage.of(report.summary), Tab.this)

      override def renderJson(request: SparkLine.WebRequest): JValue = ReportJson.of(report.summary)
    })
  }
}
