package io.icekeel.join

import io.icekeel.jni.Native
import org.apache.spark.sql.execution.adaptive.AQEShuffleReadExec
import org.apache.spark.sql.execution.joins.BaseJoinExec

/** Each kind of native join, what stays native above it, and its ways on without room. */
class JoinSuite extends JoinChecks {
  private val Kinds = Seq("INNER", "LEFT", "RIGHT", "FULL", "LEFT SEMI", "LEFT ANTI")

  private def tight[T](body: => T): T = withConf("spark.icekeel.memory.limit" -> "16m")(body)

  for (isAdaptive <- Seq(true, false))
    test(s"every kind of join gives Spark's rows, broadcast and shuffled, with AQE $isAdaptive") {
      adaptive(isAdaptive) {
        for ((kind, place) <- Kinds.zipWithIndex) {
          val condition = if (place % 2 == 0 == isAdaptive) " AND a.v > b.v" else ""
          val query = s"SELECT * FROM $facts a $kind JOIN $names b ON a.k = b.k$condition"
          joined(query, if (kind == "FULL") "shuffled" else "broadcast")
          shuffled(
            joined(
              s"SELECT * FROM $names a $kind JOIN $facts b ON a.k = b.k AND a.s = b.s$condition",
              "shuffled"))
        }
      }
    }

  test("keys of every type match as in Spark, with NaN, both zeros and nulls, and nested columns pass") {
    for (keys <- Seq("f", "d", "d9, day", "d38, bin", "few, bool, ts", "l")) {
      val sides =
        s"(SELECT * FROM $every WHERE id % 7 = 0) a FULL JOIN (SELECT * FROM $every WHERE id < 200) b"
      def on(operator: String) = keys.split(", ").map(key => s"a.$key $operator b.$key").mkString(" AND ")
      joined(s"SELECT a.id, b.* FROM $sides ON ${on("=")}")
      joined(s"SELECT a.id, b.id FROM ${sides.replace("FULL", "")} ON ${on("<=>")}")
    }
    val nested = createAs(
      s"SELECT k, if(v = 0, NULL, array(s, NULL)) AS l, map(v, struct(s, id)) AS m, if(v = 1, NULL, struct(v, s)) AS r FROM $names",
      catalog = "disk")()
    for (kind <- Seq("LEFT", "FULL"))
      joined(s"SELECT * FROM $nested a $kind JOIN $nested b ON a.k = b.k + 1L")
  }

  test("variants pass through either side") {
    needsSpark("4.0")
    val table = createAs(s"SELECT k, parse_json(to_json(struct(v, s))) AS j FROM $names", catalog = "disk")(
      "format-version" -> latestFormat)
    for (kind <- Seq("LEFT", "FULL")) joined(s"SELECT * FROM $table a $kind JOIN $table b ON a.k = b.k + 1")
  }

  test("NOT IN is as in Spark, whether the list is empty, has a null or has none") {
    for (filter <- Seq("k IS NOT NULL", "v >= 0", "v * 1D > 9"))
      adaptive(isOn = false)(
        joined(s"SELECT id FROM $facts WHERE k NOT IN (SELECT k FROM $names WHERE $filter)", "null-aware"))
  }

  test("a star query and an insert make no rows until their end") {
    val star =
      s"""FROM $facts f JOIN $names a ON f.k = a.k JOIN $names b ON f.id = b.id LEFT JOIN $names c ON a.v = c.k"""
    val query =
      s"SELECT a.s, sum(f.id * b.v), count(c.s), max(f.s) $star WHERE c.v IS NULL OR f.v > 1 GROUP BY 1"
    for (check <- Seq[(=> Unit) => Unit](body => body, shuffled(_))) check {
      assert(
        !verified(joined(query, "IcekeelAggregate", "IcekeelFinalAggregate", "IcekeelFilter")).has(
          "HashAggregate"))
      val target = create("id bigint, s string", "PARTITIONED BY (s)", "disk")()
      val rows = s"SELECT f.id + a.id, upper(b.s) $star"
      val tab = writeNatively(s"INSERT INTO $target $rows")
      assert(
        Seq("IcekeelJoin", "IcekeelProject", "IcekeelBatchHandoff")
          .forall(tab.has) && !Seq("Project", "Exchange").exists(inSpark(_, tab)),
        tab.text)
      assertEquals(off(rowsOf(spark.table(target))), off(rowsOf(sql(rows))))
    }
  }

  test("a condition that can fail is Spark's to decide, and what Spark puts off raises no error") {
    for (isAnsi <- Seq(true, false); kind <- Seq("INNER", "LEFT")) {
      val (outcome, tab) =
        ansi(isAnsi)(same(s"SELECT * FROM $facts a $kind JOIN $names b ON a.k = b.k AND a.id % b.v = 0"))
      assert(outcome.isLeft == isAnsi && tab.has("IcekeelJoin"), s"$outcome\n${tab.text}")
    }
    joined(s"SELECT * FROM $facts a LEFT JOIN $names b ON a.k = b.k AND (b.v = 0 OR a.id % b.v = 0)")
    val (outcome, tab) = withConf("spark.icekeel.runtimeFilter.enabled" -> false)(same(
      s"SELECT part FROM (SELECT v, 60 DIV v AS part FROM $facts) a JOIN (SELECT * FROM $names WHERE id > 0) b ON a.v = b.id"))
    assert(outcome.isRight && tab.has("only for the rows that match"), s"$outcome\n${tab.text}")
  }

  test("the order of a sort-merge join is restored for whatever relied on it") {
    val sides = s"$facts a JOIN $names b ON a.k = b.k"
    for (isAdaptive <- Seq(true, false)) shuffled(adaptive(isAdaptive) {
      joined(s"SELECT a.id, count(*) OVER (PARTITION BY a.k) FROM $sides", "IcekeelSort")
      joined(s"SELECT a.k, max(b.s), collect_set(a.v % 1) FROM $sides GROUP BY a.k")
      joined(s"SELECT a.k, max(b.s) FROM $sides GROUP BY a.k")
      val parts =
        sql(s"SELECT a.k AS key, b.id FROM $sides SORT BY key").rdd.map(_.getInt(0)).glom().collect()
      assert(parts.exists(_.length > 1) && parts.forall(keys => keys.sameElements(keys.sorted)))
      assert(!joined(s"SELECT a.id, b.s FROM $sides").has("Sort"))
    })
  }

  test("a build side that outgrows its room is divided on disk, and a key that has none goes to Spark") {
    tight(shuffled(adaptive(isOn = false) {
      for (kind <- Seq("FULL", "LEFT ANTI")) {
        val tab = verified(joined(
          s"SELECT * FROM (SELECT * FROM $log WHERE k > 0) a $kind JOIN $log b ON a.id = b.id + 9 AND a.text <> b.text"))
        assert(tab.metric("spill size") > 0, tab.metrics)
      }
      val heavy = s"(SELECT id % 1 + 1 AS key, repeat(text, 3) AS text FROM $log)"
      val query = s"SELECT id FROM $names a LEFT SEMI JOIN $heavy b ON a.id = b.key AND a.s < b.text"
      assert(ansi(isOn = false)(netUsesOf(query, 0)) > 0)
    }))
  }

  test("Spark goes on with a join wherever it is refused, and gives no lone row twice") {
    withConf("spark.icekeel.scan.batchRows" -> 100) {
      for (kind <- Seq("RIGHT", "FULL", "LEFT SEMI")) {
        val query = s"SELECT * FROM $facts a $kind JOIN $names b ON a.k + 1 = b.k"
        assert(shuffled(netUsesOf(query, 1, 4, 9, 20, 60)) > 0)
      }
      assert(
        netUsesOf(
          s"SELECT b.s, sum(a.id), first(b.s) FROM $facts a LEFT JOIN $names b USING (k) GROUP BY 1",
          1,
          4,
          9,
          30) > 0)
      assert(netUsesOf(s"SELECT id FROM $facts WHERE k NOT IN (SELECT k FROM $names WHERE k > 0)", 1, 9) > 0)
    }
  }

  test("an executor makes one table of a broadcast, and frees it") {
    val tab = joined(
      s"SELECT a.id, b.v FROM (SELECT id FROM $facts UNION ALL SELECT id FROM $log) a JOIN $names b USING (id)")
    assertEquals(tab.metric("rows put in hash tables"), 90L)
    eventually(s"${Native.bytesReserved} bytes stay reserved")(Native.bytesReserved == 0)
  }

  test("AQE still broadcasts, reads locally and splits skewed partitions, and hints are followed") {
    def operators(query: String) = {
      same(query)
      val plan = lastPlan(query)
      assertEquals(collect(plan) { case join: BaseJoinExec => join }, Nil, plan)
      (
        collect(plan) { case join: NativeJoinExec => join.form },
        collect(plan) { case read: AQEShuffleReadExec => read })
    }
    val sides = s"* FROM $log a JOIN $facts b ON a.id = b.id"
    shuffled(
      withConf(
        "spark.sql.adaptive.autoBroadcastJoinThreshold" -> "1m",
        "spark.icekeel.runtimeFilter.enabled" -> false) {
        val (forms, reads) = operators(s"SELECT $sides")
        assert(forms == Seq(JoinForm.Broadcast(isNullAware = false)) && reads.exists(_.isLocalRead), reads)
        for (hint <- Seq("MERGE", "SHUFFLE_HASH"))
          assertEquals(
            operators(s"SELECT /*+ $hint(b) */ $sides")._1,
            Seq(JoinForm.Shuffled(isSkewed = false)))
      })
    assertEquals(
      shuffled(operators(s"SELECT /*+ BROADCAST(b) */ $sides"))._1,
      Seq(JoinForm.Broadcast(isNullAware = false)))
    val skewed = s"(SELECT if(k > 0, 1, id) AS id, text FROM $log UNION ALL SELECT 1, text FROM $log)"
    val splitting = Seq[(String, Any)](
      "spark.sql.shuffle.partitions" -> 5,
      "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes" -> "100k",
      "spark.sql.adaptive.advisoryPartitionSizeInBytes" -> "100k"
    )
    assertEquals(
      shuffled(
        withConf(splitting: _*)(operators(s"SELECT * FROM $skewed a LEFT JOIN $names b ON a.id = b.id")))._1,
      Seq(JoinForm.Shuffled(isSkewed = true)))
  }

  test("a join that stays with Spark says why") {
    def kept(query: String, why: String) = {
      val tab = same(query)._2
      assert(!tab.has("IcekeelJoin") && tab.has(why), tab.text)
    }
    val query = s"SELECT * FROM $facts a JOIN $names b ON a.k = b.k"
    withConf("spark.icekeel.join.enabled" -> false)(kept(query, "join: spark.icekeel.join.enabled is false"))
    kept(s"$query AND initcap(a.s) < b.s", "join: initcap is not native")
    kept(
      s"SELECT * FROM $facts a JOIN $names b ON array(a.k) = array(b.k)",
      "join: the type array is not native")
    if (isSpark4)
      kept(
        s"SELECT * FROM $facts a JOIN $names b ON a.s COLLATE UTF8_LCASE = upper(b.s) AND a.k = b.k",
        "join: ")
  }
}
