package io.icekeel.functions

import io.icekeel.dev.SqlTab
import io.icekeel.memory.MemorySettings
import io.icekeel.support.{Data, PushdownChecks}
import munit.Location

/** Tables and checks for the suites of operators above a scan. */
abstract class OperatorChecks extends PushdownChecks {
  protected val Rows: Int = 60000

  protected lazy val every: String = createAs(Data.primitives(3000), catalog = "disk")(
    "write.parquet.row-group-size-bytes" -> 100000,
    "write.parquet.page-row-limit" -> 200)

  protected def events(properties: (String, Any)*): String = createAs(
    s"""SELECT id, hash(id) AS h, int(id % 7) AS k, concat('name-', id % 100 * 2) AS name, sha2(string(id), 512) AS text
       |FROM range(0, $Rows, 1, 1)""".stripMargin,
    catalog = "disk"
  )(
    Seq[(String, Any)](
      "write.parquet.page-row-limit" -> 500,
      "write.parquet.row-group-size-bytes" -> 1000000) ++ properties: _*)

  protected lazy val log: String = events()

  protected def native(query: String, marks: String*)(implicit at: Location): SqlTab = {
    val (outcome, tab) = same(query)
    assert(
      outcome.exists(_.nonEmpty) && marks.forall(tab.has) && !filtersInSpark(tab),
      s"$query: $outcome\n${tab.text}")
    tab
  }

  protected def inSpark(operator: String, tab: SqlTab): Boolean =
    tab.nodes.exists(_.startsWith(s"$operator "))

  /**
   * The rows must be Spark's, whichever reservations are refused. Gives how often a task went on without the
   * library.
   */
  protected def netUsesOf(query: String, oneIn: Int*)(implicit at: Location): Long = {
    val expected = off(rowsOf(sql(query)))
    oneIn.map { refusals =>
      val (rows, tab) = withConf(MemorySettings.RefusesOneIn -> refusals)(inNet(rowsOf(sql(query))))
      assertEquals(rows, expected, s"$refusals: $query")
      tab.netUses
    }.sum
  }

  protected def verified[T](body: => T): T = withConf("spark.icekeel.verify.fraction" -> 1)(body)
}
