package io.icekeel.join

import io.icekeel.dev.SqlTab
import io.icekeel.functions.OperatorChecks
import munit.Location
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanHelper

/** Tables and checks for the suites of joins. */
abstract class JoinChecks extends OperatorChecks with AdaptiveSparkPlanHelper {

  /** Each has null keys, repeated ones, and some that the other lacks. */
  protected lazy val (facts, names) = (keyed(3000, 40, files = 3), keyed(90, 70, files = 1))

  protected def keyed(rows: Int, keys: Int, files: Int): String = createAs(
    s"""SELECT id, if(id % 17 = 3, NULL, int(pmod(hash(id, $keys), $keys) + $keys DIV 4)) AS k, int(id % 5) AS v,
       |  if(id % 11 = 0, NULL, concat('a longer name ', id % 6)) AS s
       |FROM range(0, $rows, 1, $files)""".stripMargin,
    catalog = "disk"
  )()

  protected def shuffled[T](body: => T): T = withConf("spark.sql.autoBroadcastJoinThreshold" -> -1)(body)

  protected def adaptive[T](isOn: Boolean)(body: => T): T =
    withConf("spark.sql.adaptive.enabled" -> isOn)(body)

  /** The plan that ran. The SQL tab also has those that AQE gave up. */
  protected def lastPlan(query: String): SparkPlan = {
    val frame = sql(query)
    frame.collect()
    frame.queryExecution.executedPlan
  }

  /** The rows must be Spark's, and come from a native join alone. */
  protected def joined(query: String, marks: String*)(implicit at: Location): SqlTab = {
    val (outcome, tab) = same(query)
    assert(outcome.isRight && ("IcekeelJoin" +: marks).forall(tab.has), s"$query: $outcome\n${tab.text}")
    assert(!tab.has("IcekeelKept[join"), s"$query\n${tab.text}")
    tab
  }

  protected def rowsDecoded(tab: SqlTab): Long = tab.metric("rows decoded natively")
}
