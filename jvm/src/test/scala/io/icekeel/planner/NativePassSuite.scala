package io.icekeel.planner

import io.icekeel.dev.SqlTab
import io.icekeel.support.PushdownChecks
import munit.Location
import org.apache.spark.sql.execution.{QueryExecution, SparkPlan}
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec
import org.apache.spark.sql.execution.exchange.ValidateRequirements

class NativePassSuite extends PushdownChecks {
  private lazy val table =
    createAs("SELECT id, int(id % 7) AS k, string(id % 5) AS s, array(id) AS l FROM range(0, 200, 1, 2)")()

  private def keptIn(text: String): Set[String] =
    "IcekeelKept\\[([^]]*)]".r.findAllMatchIn(text).flatMap(_.group(1).split("; ")).toSet

  private def assertKept(query: String)(reasons: String*)(implicit at: Location): SqlTab = {
    val (outcome, tab) = withConf("spark.icekeel.strict" -> true)(same(query))
    assert(outcome.isRight && tab.fallbacks.isEmpty, tab.text)
    assertEquals(keptIn(tab.text), reasons.toSet, tab.text)
    assertEquals(keptIn(explain(query)), reasons.toSet, explain(query))
    tab
  }

  /** Code is generated after the pass. */
  private def passedPlan(query: QueryExecution): SparkPlan =
    withConf("spark.sql.codegen.wholeStage" -> false)(query.executedPlan) match {
      case adaptive: AdaptiveSparkPlanExec => adaptive.executedPlan
      case other => other
    }

  private val NoStage = "no native stage does this"

  for (isAdaptive <- Seq(true, false)) {
    def withAdaptive(body: => Any): Any = withConf("spark.sql.adaptive.enabled" -> isAdaptive)(body)

    test(s"what stays with Spark above a scan says why, with AQE set to $isAdaptive")(withAdaptive {
      assertKept(s"SELECT id AS renamed FROM $table WHERE k > 2")()
      assertKept(s"SELECT id + 1 FROM $table")(s"project: $NoStage")
      assertKept(s"SELECT id FROM $table WHERE initcap(s) = '1' AND k > 2")("filter: initcap is not native")
      assertKept(s"SELECT id FROM $table WHERE l = array(id)")("filter: the type array is not native")
      ansi(true)(
        assertKept(s"SELECT id FROM $table WHERE translate(s, 'a', 'b') = '1' AND id + k > 2")(
          "filter: translate is not native",
          "filter: no part may pass one that can fail"))
      assertKept(s"SELECT k, size(collect_set(id)) FROM $table GROUP BY k")(
        "aggregate: collect_set is not native")
      assertKept(s"SELECT first(id) FILTER (WHERE id = 2) FROM $table")(
        "aggregate: a FILTER clause on a function that takes nulls is not native")
      assertKept(s"SELECT try_sum(id) FROM $table")("aggregate: this form of try_sum is not native")
      withConf("spark.icekeel.pushdown.enabled" -> false)(
        assertKept(s"SELECT id FROM $table WHERE k > 2")("filter: spark.icekeel.pushdown.enabled is false"))
    })

    test(s"a filter and an aggregate join one pipeline, with AQE set to $isAdaptive")(withAdaptive {
      // Spark sorts its rows for an aggregate of strings.
      val query = s"SELECT k, max(s), count(l) FROM $table WHERE id % 3 > 0 GROUP BY k"
      val tab = assertKept(query)()
      assertKept(s"SELECT max(id + k) FROM $table")(s"shuffle exchange: $NoStage")
      assert(!filtersInSpark(tab) && !tab.has("partial_max"), tab.text)
      assert(
        explain(query).linesIterator.exists(_.matches(".*IcekeelFilter.*IcekeelAggregate.*")),
        explain(query))
    })

    test(s"a second run of the pass changes nothing, with AQE set to $isAdaptive")(withAdaptive {
      val plan = sql(s"""SELECT s, count(*) FROM $table WHERE initcap(s) > '1' AND k > 2 GROUP BY s
                        |UNION ALL SELECT s, sum(id) FROM $table WHERE k > 2 GROUP BY s
                        |UNION ALL (SELECT s, size(l) FROM $table LIMIT 5)""".stripMargin).queryExecution
      val once = passedPlan(plan)
      val text = once.treeString
      assertMentions(text, "IcekeelFilter", "IcekeelAggregate", "IcekeelLimit(5)", "IcekeelColumnarToRow")
      assertEquals(NativePass(once).treeString, text)
    })

    test(s"each operator still gets what Spark planned it for, with AQE set to $isAdaptive")(withAdaptive {
      for (filter <- Seq("k > 2", "k > 2 AND initcap(s) > '1'")) {
        val query =
          s"SELECT /*+ BROADCAST(b) */ b.k, b.s FROM $table JOIN (FROM $table SELECT k, s WHERE $filter) b USING (k)"
        assertNativeScans(same(query)._2)
        val plan = passedPlan(sql(query).queryExecution)
        assertMentions(plan.treeString, "IcekeelFilter", "BroadcastExchange")
        assert(ValidateRequirements.validate(plan), plan.treeString)
        assertEquals(plan.schema, off(passedPlan(sql(query).queryExecution)).schema)
      }
    })

    test(s"dynamic pruning reuses the broadcast of a filtered scan, with AQE set to $isAdaptive")(
      withAdaptive {
        val facts = createAs("SELECT id, int(id % 10) AS k FROM range(1000)", "PARTITIONED BY (k)")()
        for (filter <- Seq("id = 3", "id = 3 AND initcap(s) = '3'"); columns <- Seq("b.k", "b.*")) {
          val (outcome, tab) = same(
            s"SELECT /*+ BROADCAST(b) */ a.id, $columns FROM $facts a JOIN (FROM $table SELECT * WHERE $filter) b USING (k)")
          assertEquals(outcome.map(_.size), Right(100))
          assertNativeScans(tab)
          assert(tab.has("ReusedExchange") && tab.metric("rows decoded natively") <= 300, tab.text)
        }
      })

    test(s"what stays with Spark under a write says why, with AQE set to $isAdaptive")(withAdaptive {
      val target = create("id bigint")()
      def kept(query: String): Set[String] = {
        val statement = s"INSERT OVERWRITE $target $query"
        val writes = writeNatively(statement).nodes.filter(_.contains("IcekeelWrite")).mkString
        assertEquals(off(rowsOf(spark.table(target))), off(rowsOf(sql(query))))
        assertEquals(
          keptIn(explain(statement).linesIterator.filter(_.contains("IcekeelWrite")).mkString),
          keptIn(writes))
        keptIn(writes)
      }
      assertEquals(kept(s"SELECT id FROM $table WHERE k > 2"), Set.empty[String])
      assertEquals(kept(s"SELECT id * 2 FROM $table"), Set.empty[String])
      assertEquals(kept(s"SELECT floor(rand(1)) FROM $table"), Set("project: rand is not native"))
      assertEquals(kept(s"SELECT id FROM $table SORT BY l"), Set("sort: the type array is not native"))
      assertEquals(
        kept(s"SELECT id FROM $table DISTRIBUTE BY initcap(s)"),
        Set("shuffle exchange: initcap is not native"))
      assert(
        kept(s"SELECT /*+ REPARTITION(3) */ id FROM $table").head.startsWith("shuffle exchange: only a hash"))
      withConf("spark.icekeel.exchange.enabled" -> false) {
        assertEquals(
          kept(s"SELECT id FROM $table SORT BY id"),
          Set("sort: spark.icekeel.exchange.enabled is false"))
        assertEquals(
          kept(s"SELECT id FROM $table DISTRIBUTE BY k"),
          Set("shuffle exchange: spark.icekeel.exchange.enabled is false"))
      }
      assertEquals(kept(s"SELECT sum(id) FROM $table GROUP BY k"), Set.empty[String])
      assertEquals(kept(s"SELECT sum(id) FROM $table"), Set(s"aggregate: $NoStage"))
    })
  }

  test("on Spark's plan, the scan of a copy-on-write statement takes no filter, and says so") {
    val target = createAs(s"SELECT id, k FROM $table")()
    val tab = withConf("spark.icekeel.rowLevel.enabled" -> false)(
      writeNatively(s"DELETE FROM $target WHERE k % 2 = 1"))
    assertEquals(
      check(s"SELECT * FROM $target"),
      off(rowsOf(sql(s"SELECT id, k FROM $table WHERE k % 2 = 0"))))
    assert(keptIn(tab.text).exists(_.startsWith("filter: a copy-on-write statement")), tab.text)
  }

  test("a row that would fail is not reached under a limit") {
    val ordered = createAs("SELECT id FROM range(0, 100, 1, 1)")()
    val query = s"SELECT id FROM $ordered WHERE 1000 % (id - 90) >= 0"
    ansi(true) {
      val (outcome, tab) = same(s"$query LIMIT 3")
      assertEquals((outcome, rowsLeftToSpark(tab)), (Right(Seq("(0)", "(1)", "(2)")), 90L))
      assert(same(query)._1.isLeft)
    }
  }
}
