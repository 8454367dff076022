package io.icekeel.functions

import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanHelper
import org.apache.spark.sql.execution.exchange.ShuffleExchangeLike

/** The shuffle above a scan that aggregates, and the aggregate that merges its groups. */
class FinalAggregateSuite extends OperatorChecks with AdaptiveSparkPlanHelper {
  private val Marks = Seq("IcekeelExchange", "IcekeelFinalAggregate")

  /** One task gives each group many times, so the order of its buffers is known. */
  private def inParts[T](body: => T): T =
    withConf("spark.icekeel.memory.limit" -> "16m", "spark.sql.shuffle.partitions" -> 2)(body)

  test("every aggregate is merged as in Spark, by keys of every type") {
    // With one shuffle partition read in the order of its map tasks, Spark's own result is settled too.
    val parts = s"(SELECT * FROM $every WHERE id % 3 = 0 UNION ALL SELECT * FROM $every WHERE id % 3 > 0)"
    val numbers =
      Seq("count(*)", "count(few)", "sum(i)", "sum(d)", "sum(d9)", "sum(d38)", "avg(d18)", "avg(f)")
        .++(
          Seq(
            "stddev(i)",
            "var_pop(d9)",
            "min(f)",
            "max(ts)",
            "bool_or(bool)",
            "first(l)",
            "last(day, true)",
            "max_by(id, d)"))
    val texts = Seq(
      "min(many)",
      "first(few, true)",
      "last(bin)",
      "min_by(many, d19)",
      "sum(d19)",
      "sum(i) FILTER (WHERE bool)")
    for ((keys, place) <- Seq(
        "few, bool",
        "f, d",
        "day, ntz",
        "d9, d19, bin",
        "nothing, id % 900").zipWithIndex)
      withConf(
        "spark.sql.adaptive.enabled" -> (place % 2 == 0),
        "spark.sql.ansi.enabled" -> false,
        "spark.icekeel.verify.fraction" -> place / 3) {
        for (functions <- Seq(numbers, texts)) {
          val tab = native(s"SELECT $keys, ${functions.mkString(", ")} FROM $parts GROUP BY $keys", Marks: _*)
          assert(!tab.has("IcekeelKept"), tab.text)
        }
      }
    native(s"SELECT bool, count(DISTINCT few), sum(d9), avg(i) FROM $parts GROUP BY bool", Marks: _*)
    native(s"SELECT DISTINCT few, d FROM $parts", Marks: _*)
  }

  test("groups that outgrow the reservation spill, and each is given once") {
    val twice = s"(SELECT * FROM $log UNION ALL SELECT * FROM $log)"
    val tab = inParts(native(s"SELECT text, count(*), min(h), last(id) FROM $twice GROUP BY text", Marks: _*))
    assert(tab.metric("spill size") > 0, tab.metrics)
    inParts(verified(native(s"SELECT k, count(DISTINCT text) FROM $twice GROUP BY k", Marks: _*)))
  }

  test("a task that AQE gives many partitions merges a few at a time, and need not spill") {
    val settings = Seq[(String, Any)](
      "spark.icekeel.memory.limit" -> "48m",
      "spark.sql.shuffle.partitions" -> 16,
      "spark.sql.adaptive.coalescePartitions.parallelismFirst" -> false)
    val twice = s"(SELECT * FROM $log UNION ALL SELECT * FROM $log)"
    val tab = withConf(settings: _*)(
      native(s"SELECT text, count(*) FROM $twice GROUP BY text", "AQEShuffleRead coalesced"))
    assertEquals(tab.metric("spill size"), 0L)
  }

  test("Spark finishes a merge that has no room, with each group's rows in their order") {
    val query =
      s"SELECT id % 9000, first(text), last(h), sum(cast(h AS decimal(30, 2))), count(*) FROM $log GROUP BY 1"
    assert(inParts(withConf("spark.icekeel.scan.batchRows" -> 500)(netUsesOf(query, 1, 5, 25, 80))) > 0)
  }

  test("a merge that has spilled loses no group, wherever it is refused") {
    val query = s"SELECT text, count(*) FROM (SELECT * FROM $log UNION ALL SELECT * FROM $log) GROUP BY text"
    assert(inParts(netUsesOf(query, 150, 300, 500, 900)) > 0)
  }

  test("an aggregate of no rows and no keys passes verification in the net") {
    assert(verified(netUsesOf(s"SELECT max(h), count(*) FROM $log WHERE id * 1D = 0.5", 1)) > 0)
  }

  test("a sum that overflows only as it is merged fails or turns null, as in Spark") {
    val large = createAs(
      s"SELECT 1 AS k, ${Long.MaxValue} AS l, cast('${"9" * 38}' AS decimal(38, 0)) AS d FROM range(0, 2, 1, 1)",
      catalog = "disk")()
    def halves(filter: String) =
      Seq.fill(2)(s"SELECT *, _pos FROM $large $filter").mkString("(", " UNION ALL ", ")")
    for (isAnsi <- Seq(true, false); column <- Seq("l", "d");
      rows <- Seq(halves("WHERE _pos = 0"), halves(""))) {
      val (outcome, tab) =
        ansi(isAnsi)(same(s"SELECT k FROM $rows GROUP BY k HAVING k + rand(1) < 0 OR sum($column) IS NULL"))
      assert(outcome.isLeft == isAnsi && Marks.forall(tab.has), s"$outcome\n${tab.text}")
    }
  }

  test("an equal exchange is reused, and the operators above keep the order that they rely on") {
    val groups = s"(SELECT name, max(text) AS text FROM $log GROUP BY name)"
    for (isAdaptive <- Seq(true, false))
      withConf("spark.sql.adaptive.enabled" -> isAdaptive, "spark.sql.autoBroadcastJoinThreshold" -> -1) {
        native(s"SELECT * FROM $groups a JOIN $groups b ON a.name = b.name", "ReusedExchange", "IcekeelJoin")
        withConf("spark.icekeel.join.enabled" -> false)(
          native(
            s"SELECT * FROM $groups a JOIN $groups b ON a.name = b.name",
            "SortMergeJoin",
            "IcekeelSort"))
      }
  }

  test("the planner is told the size of the rows, and not of their frames") {
    def size = {
      val frame = sql(s"SELECT DISTINCT id, k FROM $log")
      frame.collect()
      collect(frame.queryExecution.executedPlan) { case exchange: ShuffleExchangeLike =>
        exchange
      }.head.runtimeStatistics.sizeInBytes.toDouble
    }
    val expected = off(size)
    assertEqualsDouble(size, expected, expected / 10)
  }
}
