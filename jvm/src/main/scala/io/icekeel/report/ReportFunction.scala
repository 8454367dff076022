package io.icekeel.report

import org.apache.spark.sql.{SparkSession, SparkSessionExtensions}
import org.apache.spark.sql.catalyst.FunctionIdentifier
import org.apache.spark.sql.catalyst.expressions.{Expression, ExpressionInfo, Literal, StringLiteral}
import org.json4s.jackson.JsonMethods

/**
 * `icekeel_report()`: the report as text, or with `'json'` as JSON, at the time when the statement is
 * analysed.
 */
object ReportFunction {
  private val Name: String = "icekeel_report"

  def addTo(extensions: SparkSessionExtensions): Unit =
    extensions.injectFunction((FunctionIdentifier(Name), new ExpressionInfo(getClass.getName, Name), build))

  private def build(arguments: Seq[Expression]): Expression = {
    val report = Report.of(SparkSession.active.sparkContext)
    arguments match {
      case Seq() => Literal(report.text)
      case Seq(StringLiteral(format)) if format.equalsIgnoreCase("json") =>
        Literal(JsonMethods.compact(ReportJson.of(report.summary)))
      case _ => throw new IllegalArgumentException(s"$Name() takes no argument, or 'json'")
    }
  }
}
