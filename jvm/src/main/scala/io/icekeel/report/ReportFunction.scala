package io.icekeel.report

import org.apache.spark.sql.{SparkSession, SparkSessionExtensions}
import org.apache.spark.sql.catalyst.FunctionIdentifier
import org.apache.spark.sql.catalyst.expressions.{Expression, ExpressionInfo, Literal}

/** `icekeel_report()`: the report's text at the time when the statement is analysed. */
object ReportFunction {
  private val Name: String = "icekeel_report"

  def addTo(extensions: SparkSessionExtensions): Unit =
    extensions.injectFunction((FunctionIdentifier(Name), new ExpressionInfo(getClass.getName, Name), build))

  private def build(arguments: Seq[Expression]): Expression = {
    if (arguments.nonEmpty) throw new IllegalArgumentException(s"$Name() takes no arguments")
    Literal(Report.of(SparkSession.active.sparkContext).text)
  }
}
