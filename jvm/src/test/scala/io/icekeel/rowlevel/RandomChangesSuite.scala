package io.icekeel.rowlevel

import scala.util.Random

import io.icekeel.memory.MemorySettings
import io.icekeel.support.{Data, PushdownChecks, RandomData}

/** Random DELETE, UPDATE and MERGE statements on twin tables, with the plugin on and off. */
class RandomChangesSuite extends PushdownChecks {

  /** A stage that AQE has given up can still be refused memory after its statement has ended. */
  override def mayUseNet: Boolean = true

  private def table(mode: String, version: Int, layout: String): String = {
    val modes = Seq("delete", "update", "merge").map(command => s"write.$command.mode" -> mode)
    createAs(
      "SELECT id, if(id % 50 = 7, NULL, id DIV 2) AS k, int(id DIV 1000) AS p, 'old' AS s FROM range(0, 3000, 1, 1)",
      layout,
      "disk")(modes ++ Data.SmallGroups :+ ("format-version" -> version): _*)
  }

  /** Its `k` repeats, so that a target row can match twice. */
  private lazy val changes = createAs(
    "SELECT id * 37 AS id, if(id = 3, NULL, id DIV 2 * 37) AS k, int(id % 4) AS p, string(id) AS s FROM range(0, 120, 1, 2)",
    catalog = "disk")()

  /** The second is as the de-duplicated frame of a `foreachBatch`. */
  private lazy val views = {
    val (filtered, batch, rows) = (unique("view"), unique("batch"), spark.table(changes))
    sql(s"CREATE TEMPORARY VIEW $filtered AS SELECT * FROM $changes WHERE p > 0")
    spark
      .createDataFrame(off(rows.union(rows).rdd), rows.schema)
      .dropDuplicates("id", "k")
      .createTempView(batch)
    Seq(filtered, batch)
  }

  /** It takes the table's name for `TARGET`. */
  private def statement(random: Random): String = {
    def pick(choices: String*): String = choices(random.nextInt(choices.size))
    val condition = pick(
      s"id % 10 = ${random.nextInt(10)}",
      s"id BETWEEN 900 AND ${900 + random.nextInt(300)} AND length(s) > 1",
      s"k IN (SELECT k FROM $changes WHERE p = ${random.nextInt(4)})",
      s"id < 500 AND NOT EXISTS (SELECT 1 FROM $changes c WHERE c.k = t.k)",
      "k IS NULL OR 90 DIV (id - 1500) = 2"
    )
    val clauses = Seq(
      pick("", "WHEN MATCHED AND n.p = 1 THEN DELETE"),
      pick(
        "WHEN MATCHED THEN UPDATE SET *",
        "WHEN MATCHED AND t.id % 3 > 0 THEN UPDATE SET s = concat(t.s, n.s)"),
      pick("", "WHEN NOT MATCHED THEN INSERT *", "WHEN NOT MATCHED AND n.p > 0 THEN INSERT *"),
      pick("", "", "WHEN NOT MATCHED BY SOURCE AND t.id % 9 = 0 THEN UPDATE SET s = 'lone'")
    )
    val source = pick(
      views ++ Seq(
        changes,
        s"(SELECT * FROM $changes WHERE p < 2)",
        s"(SELECT DISTINCT * FROM $changes)"): _*)
    val keys = pick("t.id = n.id", "t.id = n.id AND t.k <=> n.k", "t.k = n.id", "t.k = n.k")
    val merge = s"MERGE INTO TARGET t USING $source n ON $keys ${clauses.mkString(" ")}"
    pick(
      s"DELETE FROM TARGET t WHERE $condition",
      s"UPDATE TARGET t SET ${pick("s = upper(s)", "p = p + 1, k = NULL", "k = 900 DIV (id - 2000)", "s = initcap(s)")} WHERE $condition",
      merge,
      merge
    )
  }

  override def seeds: Range = RandomData.seedsOr("1..18")

  for (seed <- seeds) test(s"random changes leave Java's rows, lineage and errors, seed $seed") {
    val random = new Random(seed.toLong * 104729)
    val (mode, version) =
      (if (seed % 3 == 0) "merge-on-read" else "copy-on-write", latestFormat.min(2 + seed % 2))
    val layout = if (random.nextBoolean()) "PARTITIONED BY (p)" else ""
    val (ours, java) = (table(mode, version, layout), table(mode, version, layout))
    for (order <- Seq("ORDERED BY k", "LOCALLY ORDERED BY s, id").lift(random.nextInt(4));
      twin <- Seq(ours, java))
      byJava(s"ALTER TABLE $twin WRITE $order")
    for (deleting <- Seq("merge-on-read", mode); twin <- Seq(ours, java) if seed % 4 < 2) {
      byJava(s"ALTER TABLE $twin SET TBLPROPERTIES ('write.delete.mode'='$deleting')")
      if (deleting == "merge-on-read") byJava(s"DELETE FROM $twin WHERE id % 17 = 3 AND id < 2000")
    }
    // Only the rows of the first commit have the same ids in both.
    val columns =
      if (hasLineage(ours)) "*, _last_updated_sequence_number, if(_row_id < 3000, _row_id % 1000, -1)"
      else "*"
    for (change <- Seq.fill(3)(statement(random))) {
      val settings = Seq[(String, Any)](
        "spark.sql.adaptive.enabled" -> (random.nextInt(4) > 0),
        "spark.sql.autoBroadcastJoinThreshold" -> (if (random.nextBoolean()) -1 else 10 << 20),
        "spark.sql.iceberg.advisory-partition-size" -> Seq(3000, 30000, 1 << 28)(random.nextInt(3)),
        MemorySettings.RefusesOneIn -> (if (random.nextInt(3) == 0) 30 else 0)
      )
      val (outcome, tab) = withConf(settings: _*)(inNet(outcomeOf(change.replace("TARGET", ours))))
      assertEquals(outcome, off(withConf(settings: _*)(outcomeOf(change.replace("TARGET", java)))), change)
      val isCopied = mode == "copy-on-write"
      val marks =
        if (spark.version >= "3.5")
          Seq("IcekeelScan(route=direct", if (isCopied) "IcekeelRewrite" else "IcekeelPositions")
        // Spark 3.4 refuses that clause.
        else if (change.contains("BY SOURCE")) Nil
        else
          "IcekeelScan(route=direct" +: Seq("IcekeelWrite(", "rewrite: it needs Spark 3.5").filter(_ =>
            isCopied)
      assertMentions(tab.text, marks: _*)
      assertEquals(tab.fallbacks, Nil)
      assertEquals(
        off(rowsOf(sql(s"SELECT $columns FROM $ours"))),
        off(rowsOf(sql(s"SELECT $columns FROM $java"))),
        change)
      if (hasLineage(ours))
        assertEquals(
          off(rowsOf(sql(s"SELECT count(*) - count(DISTINCT _row_id) FROM $ours"))),
          Seq("(0)"),
          change)
    }
  }

  test("in merge-on-read mode, the scan finds the matches and skips the other pages") {
    needsSpark("3.5")
    val target = table("merge-on-read", latestFormat, "")
    def decoded(change: String, marks: String*): Long = {
      val tab = watch(sql(change))
      assertNativeScans(tab)
      assertMentions(tab.text, marks: _*)
      tab.metric("rows decoded natively")
    }
    assert(decoded(s"DELETE FROM $target WHERE id = 5 AND s LIKE '%l%'", "IcekeelFilter") <= 256)
    val merge =
      s"""MERGE INTO $target t USING (SELECT * FROM $changes WHERE id IN (37, 4403)) n ON t.id = n.id
                   |WHEN MATCHED THEN UPDATE SET s = 'new' WHEN NOT MATCHED THEN INSERT *""".stripMargin
    assert(decoded(merge, "IcekeelRuntimeFilter") <= 256)
    assertEquals(
      off(rowsOf(sql(s"SELECT count(*), count_if(s = 'new'), max(id) FROM $target"))),
      Seq("(3000, 1, 4403)"))
  }
}
