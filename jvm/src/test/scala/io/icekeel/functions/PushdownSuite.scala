package io.icekeel.functions

import io.icekeel.dev.Tpch
import io.icekeel.support.{Data, PushdownChecks}
import munit.Location

class PushdownSuite extends PushdownChecks {
  private lazy val every = createAs(Data.primitives(3000))(
    "write.parquet.row-group-size-bytes" -> 100000,
    "write.parquet.page-row-limit" -> 200)

  private def pushed(query: String, mark: String)(implicit at: Location): Either[String, Seq[String]] = {
    val (outcome, tab) = same(query)
    assert(tab.has(mark) && !filtersInSpark(tab), s"$query\n${tab.text}")
    if (outcome.isRight) assertEquals(rowsLeftToSpark(tab), 0L, query)
    outcome
  }

  private def values(columns: String, rows: String*): String = {
    val table = create(columns)()
    byJava(s"INSERT INTO $table SELECT /*+ COALESCE(1) */ * FROM VALUES ${rows.mkString(", ")}")
    table
  }

  test("each kind of filter is evaluated natively") {
    val filters = Seq(
      "bool AND i < 0 OR l IS NULL",
      "NOT (f >= 100) OR f = float('NaN')",
      // Java loses rows when it prunes by -0.0, so it is not shown these two.
      "d * 2 = 0 AND d * 3 <=> -0.0D",
      "d * 2 IN (3, -0.0D, NULL)",
      "id NOT IN (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12)",
      "few IN ('', '雪🙂', 'thirteen byte') AND d9 > 0",
      "d38 < d18 OR d19 = 0 OR d18 IN (1, 2)",
      "day > DATE '1970-01-01' AND ts < TIMESTAMP '2000-01-01' AND ntz > TIMESTAMP_NTZ '1970-01-01'",
      "many LIKE 'a%' OR many LIKE '%éé' OR many LIKE '%abc%' OR many LIKE '1%2'",
      "many LIKE '%a%b%c%_é' OR few LIKE '__' OR few LIKE 't%e!_b%' ESCAPE '!'",
      "bin > X'80' AND -tiny % 7 = 3",
      "CASE WHEN small < 0 THEN d9 ELSE coalesce(d9, 0) * 2 END > 100 AND double(d9) / 3 < 1e6"
    )
    for (filter <- filters)
      assert(pushed(s"SELECT * FROM $every WHERE $filter", "IcekeelFilter").exists(_.nonEmpty), filter)
  }

  test("comparisons of a column with constants hold at the ends of its type") {
    val (ints, longs) = (Seq(Int.MinValue, -1, 0, Int.MaxValue), Seq(Long.MinValue, -1, 0, Long.MaxValue))
    val table = values("i int, l bigint", ints.zip(longs).map(_.toString) :+ "(NULL, NULL)": _*)
    for {
      (column, low, high) <- Seq(("i", ints.head, ints.last), ("l", longs.head, longs.last))
      filter <- Seq(
        s"$column >= $low AND $high >= $column",
        s"$low < $column AND $column < $high AND $column <= 0",
        s"$column <= $low",
        s"$column > -1 AND $column < 0",
        s"$column >= -1 AND $column <=> $high"
      )
    } pushed(s"SELECT * FROM $table WHERE $filter", "IcekeelFilter")
    val failing = s"SELECT * FROM $table WHERE i >= 0 AND l % i = 0 AND i > 0"
    assert(ansi(true)(pushed(failing, "IcekeelFilter")).isLeft)
  }

  test("nested fields, also under a null struct") {
    val table = createAs(Data.Nested)()
    pushed(
      s"SELECT id FROM $table WHERE s.c.y > 100 AND (s.b IS NULL OR l IS NULL) AND m IS NOT NULL",
      "IcekeelFilter")
    pushed(
      s"SELECT s.a % 3, count(s), count(l), sum(s.c.x), max(s.b), min(s.c.z) FROM $table GROUP BY 1",
      "IcekeelAggregate")
  }

  for (isAnsi <- Seq(true, false)) test(s"each aggregate is native, with ANSI set to $isAnsi")(ansi(isAnsi) {
    val sums = Seq("i", "f", "d", "d9", "d18", "d19", "cast(tiny AS decimal(7, 2))", "d9 * d18 - i % 7")
      .flatMap(column => Seq(s"sum($column)", s"avg($column)"))
    val extremes = Seq("i", "l", "f", "d", "d9", "d38", "day", "ts").flatMap(column =>
      Seq(s"min($column)", s"max($column)"))
    for {
      functions <- Seq(
        sums :+ "count(*)" :+ "count(nothing)",
        extremes,
        Seq("min(many)", "max(few)", "max(bin)", "sum(d9)"))
      keys <- Seq("", "GROUP BY few", "GROUP BY bool, d, d19, day > DATE '1970-01-01', id % 3")
    } assert(
      pushed(
        s"SELECT ${functions.mkString(", ")} FROM $every WHERE id % 10 > 0 $keys",
        "IcekeelAggregate").isRight)
    pushed(s"SELECT sum(i), count(*), min(few) FROM $every WHERE id % 10 > 20", "IcekeelAggregate")
    pushed(s"SELECT DISTINCT few, d FROM $every", "IcekeelAggregate")
    pushed(s"SELECT count(DISTINCT d9), sum(i) FROM $every", "IcekeelAggregate")
  })

  test("EXPLAIN shows what was pushed, and the switch turns it all off") {
    val query = s"SELECT few, sum(i) FROM $every WHERE i > 5 GROUP BY few"
    assertEquals(
      same(query)._2.metric("internal.metrics.input.recordsRead"),
      same(query)._2.metric("rows decoded natively"))
    assertMentions(
      explain(query),
      "IcekeelScan(route=direct",
      "IcekeelFilter[",
      " > 5)",
      "IcekeelAggregate(keys=[few")
    withConf("spark.icekeel.pushdown.enabled" -> false) {
      val (_, tab) = same(s"$query LIMIT 100")
      assert(filtersInSpark(tab) && !tab.has("IcekeelAggregate") && !tab.has("IcekeelFilter"), tab.text)
      assertEquals(tab.metric("rows decoded natively"), 3000L)
    }
  }

  test("what does not translate stays with Spark, and is no fallback") {
    withConf("spark.icekeel.strict" -> true) {
      val (_, tab) = same(s"SELECT count(*) FROM $every WHERE i > 0 AND sqrt(d) > 1")
      assert(filtersInSpark(tab) && tab.has("IcekeelFilter") && !tab.has("IcekeelAggregate"), tab.text)
      for (query <- Seq("try_sum(l)", "first(i) FILTER (WHERE id = 2)", "max(sqrt(d))", "skewness(i)") ++ Seq(
          "min(few COLLATE UTF8_LCASE)").filter(_ => isSpark4))
        assert(!same(s"SELECT $query FROM $every WHERE id % 2 = 0")._2.has("IcekeelAggregate"), query)
      if (isSpark4)
        assert(filtersInSpark(same(s"SELECT id FROM $every WHERE few COLLATE UTF8_LCASE = 'A'")._2))
      withConf("spark.sql.session.timeZone" -> "Asia/Kolkata")(
        same(s"SELECT id FROM $every WHERE ts > day AND ntz < ts"))
    }
  }

  test("overflow and division by zero give Spark's errors, or its wrapped values and nulls") {
    val nines = "9" * 38
    val table = values(
      "i int, l bigint, d decimal(38, 0), z int",
      s"(2147483647, 9223372036854775807, $nines, 0)",
      s"(1, 1, $nines, 1)",
      s"(1, -5, -$nines, 1)")
    val failing = Seq(
      s"SELECT * FROM $table WHERE i + z + i > 0" -> "ARITHMETIC_OVERFLOW",
      s"SELECT * FROM $table WHERE l % z = 0" -> (if (spark.version >= "4.1") "REMAINDER_BY_ZERO"
                                                  else "DIVIDE_BY_ZERO"),
      s"SELECT * FROM $table WHERE int(l) > i" -> "CAST_OVERFLOW",
      s"SELECT max(d * d) FROM $table" -> "NUMERIC_VALUE_OUT_OF_RANGE",
      s"SELECT sum(l) FROM $table" -> "ARITHMETIC_OVERFLOW",
      s"SELECT sum(d) FROM $table WHERE d > 0" -> "ARITHMETIC_OVERFLOW",
      s"SELECT sum(d) FROM $table GROUP BY i > 0" -> "ARITHMETIC_OVERFLOW"
    )
    for ((query, error) <- failing) {
      assert(ansi(true)(pushed(query, "Icekeel")).left.exists(_.startsWith(error)), query)
      assert(ansi(false)(pushed(query, "Icekeel")).isRight, query)
    }
    assertEquals(pushed(s"SELECT sum(d) FROM $table", "IcekeelAggregate"), Right(Seq(s"($nines)")))
  }

  test("a decimal sum that overflows and comes back ends as in Spark, however Spark would have run it") {
    val table =
      values("d decimal(38, 38), k int, s string", "(0.7, 1, 'a')", "(0.7, 1, 'b')", "(-0.5, 1, 'c')")
    val shapes = Seq(s"sum(d) FROM $table", s"sum(d) FROM $table GROUP BY k", s"sum(d), max(s) FROM $table")
    val outcomes = for {
      (setting, isAlwaysPushed) <- Seq[((String, Any), Boolean)](
        ("wholeStage" -> true, true),
        ("wholeStage" -> false, true),
        ("factoryMode" -> "NO_CODEGEN", true),
        ("maxFields" -> 1, true),
        ("hugeMethodLimit" -> 10, false),
        ("aggregate.map.vectorized.enable" -> true, false)
      )
      shape <- shapes
      isAnsi <- Seq(true, false)
    } yield withConf(s"spark.sql.codegen.${setting._1}" -> setting._2) {
      val (outcome, tab) = ansi(isAnsi)(same(s"SELECT $shape"))
      assert(tab.has("IcekeelAggregate") || !isAlwaysPushed, tab.text)
      outcome.fold(_ => "error", _.head.take(4))
    }
    assertEquals(outcomes.toSet, Set("(0.9", "(nul", "error"))
  }

  test("these checks fail where the plugin does nothing") {
    intercept[AssertionError](off(same(s"SELECT id FROM $every WHERE i > 0")))
  }

  test("a row that Spark would have filtered out first raises no error") {
    val table =
      values("a int, b int, s string", "(6, 0, 'x')", "(6, 3, 'y')", "(7, 3, 'y')", "(2147483647, 1, 'gone')")
    byJava(
      s"ALTER TABLE $table SET TBLPROPERTIES ('write.delete.mode'='merge-on-read')",
      s"DELETE FROM $table WHERE s = 'gone'")
    ansi(true) {
      assertEquals(
        pushed(s"SELECT a FROM $table WHERE b != 0 AND (a + 1) % b = 1", "IcekeelFilter"),
        Right(Seq("(6)")))
      assertEquals(
        pushed(s"SELECT sum(a % b) FROM $table WHERE s != 'x'", "IcekeelAggregate"),
        Right(Seq("(1)")))
      assertEquals(
        same(s"SELECT a FROM $table WHERE translate(s, 'x', 'X') != 'X' AND a % b = 0")._1,
        Right(Seq("(6)")))
      for (query <- Seq(
          s"SELECT * FROM $table WHERE b = 0 OR a % b = 0",
          s"SELECT s, avg(a), min(a) FROM $table WHERE b = 0 OR a % b = 0 GROUP BY s")) {
        val (outcome, tab) = same(query)
        assertEquals((outcome.map(_.size), rowsLeftToSpark(tab)), (Right(2), 3L))
      }
      assertEquals(same(s"SELECT a FROM $table WHERE int(s) > 0 AND b > 1")._1, Left("CAST_INVALID_INPUT"))
    }
  }

  test("rows that are left to Spark keep every type, and their nulls") {
    val doubtful = "WHERE id % 7 = 0 OR id % (id % 7) = 1"
    val sums = "bool, count(i), sum(d9), sum(d19), avg(d18), avg(i), min(many), max(ts)"
    val queries = Seq(every, createAs(Data.Nested)()).map(table => s"SELECT * FROM $table $doubtful")
    for (query <- queries :+ s"SELECT $sums FROM $every $doubtful GROUP BY bool") {
      val (outcome, tab) = ansi(true)(same(query))
      assert(outcome.isRight && rowsLeftToSpark(tab) > 0, tab.text)
    }
  }

  test("a count of no columns, where deletes keep Iceberg from answering it") {
    val table = createAs("SELECT id FROM range(100)")("write.delete.mode" -> "merge-on-read")
    byJava(s"DELETE FROM $table WHERE id % 4 = 0")
    assertEquals(pushed(s"SELECT count(*) FROM $table", "RuntimeFilters: []"), Right(Seq("(75)")))
  }

  test("strings that are not UTF-8") {
    val table = values(
      "s string",
      Seq("FF", "61FF62", "C3", "C3A9", "61E9", "E99BAA", "EFBFBD", "6162").map(hex =>
        s"(string(X'$hex'))"): _*)
    for (filter <- Seq(
        "s LIKE '_'",
        "s LIKE 'a_b'",
        "s LIKE 'a%b'",
        "s LIKE '%a%b%'",
        "s LIKE '%\uFFFD%_'",
        "s > 'b'",
        "contains(s, string(X'C3'))"))
      same(s"SELECT hex(s) FROM $table WHERE $filter")
    pushed(s"SELECT hex(s), hex(max(s)) FROM $table GROUP BY s", "IcekeelAggregate")
  }

  test("pages are skipped by their index and by the filter's columns, with deletes and positions right") {
    for (version <- Seq(2, 3)) {
      val table = createAs(
        s"SELECT id, hash(id) AS h, sha2(string(id), 512) AS text, array(id, id) AS pair, concat('k', id % 7 * 2) AS k FROM range(0, 60000, 1, 1)")(
        "format-version" -> version,
        "write.parquet.page-row-limit" -> 1000,
        "write.delete.mode" -> "merge-on-read")
      byJava(s"DELETE FROM $table WHERE id % 3 = 0")
      val size = dataFiles(table).head.fileSizeInBytes
      for (filter <- Seq(
          "id BETWEEN 30990 AND 31010 OR id = 59999",
          "h % 5000 = 7",
          "id < 200 AND initcap(k) = 'K2'")) {
        val (outcome, tab) = ansi(false)(same(s"SELECT *, _pos FROM $table WHERE $filter"))
        assert(
          outcome.exists(_.nonEmpty) && tab.metric(
            "rows skipped within row groups") > 58000 && tab.bytesRead < size / 3,
          s"$filter: ${tab.metrics}")
      }
      val unselective = same(s"SELECT sum(hash(*)) FROM $table WHERE h % 2 = 0")._2
      assertEquals(unselective.metric("rows skipped within row groups"), 0L)
      assertEquals(
        same(s"SELECT * FROM $table WHERE k LIKE '%3'")._2.metric("row groups skipped natively"),
        1L)
    }
  }

  test("a limit stops the scan early") {
    val table = createAs("SELECT id, sha2(string(id), 512) AS text FROM range(0, 200000, 1, 1)")()
    val (_, tab) = same(s"SELECT * FROM $table LIMIT 3")
    assert(
      tab.metric("rows decoded natively") <= 6 && tab.bytesRead < dataFiles(table).head.fileSizeInBytes / 3,
      tab.metrics)
    same(s"SELECT id FROM $table WHERE id % 1000 = 999 LIMIT 4 OFFSET 2")
  }

  test("more groups than fit in memory are given early") {
    val table = createAs("SELECT id, md5(string(id % 150000)) AS key FROM range(0, 450000, 1, 1)")()
    withConf("spark.icekeel.memory.limit" -> "48m") {
      for (key <- Seq("key", "key, id", "id - id % 2, id < 0")) {
        val tab = same(
          s"SELECT count(*), sum(hash(*)) FROM (SELECT $key, sum(id), count(key), avg(id) FROM $table GROUP BY $key)")._2
        assert(tab.has("IcekeelAggregate"), tab.text)
      }
    }
  }

  test("different work over one table is not taken for the same exchange, and equal work is") {
    for (isAdaptive <- Seq(true, false)) withConf("spark.sql.adaptive.enabled" -> isAdaptive) {
      def part(function: String, rest: Int) =
        s"SELECT few, $function(i) FROM $every WHERE id % 3 = $rest GROUP BY few"
      same(Seq(part("min", 1), part("min", 2), part("max", 2)).mkString(" UNION ALL "))
      assert(same(Seq(part("min", 1), part("min", 1)).mkString(" UNION ALL "))._2.has("ReusedExchange"))
    }
  }

  test("dynamic pruning reaches a scan that aggregates") {
    val facts = createAs("SELECT id, id % 10 AS p FROM range(1000)", "PARTITIONED BY (p)")()
    val keys = createAs("SELECT id AS p, string(id) AS name FROM range(10)")()
    val (_, tab) = same(
      s"SELECT * FROM (SELECT p, sum(id) FROM $facts GROUP BY p) f JOIN $keys k ON f.p = k.p WHERE name = '3'")
    assert(tab.has("IcekeelAggregate") && tab.metric("rows decoded natively") <= 110, tab.text)
  }

  test("filtered batches go into a native write") {
    val copy = create("id bigint, many string, d38 decimal(38, 10)")()
    val query = s"SELECT id, many, d38 FROM $every WHERE id % 7 = 0 OR id % (id % 7) = 1"
    writeNatively(s"INSERT INTO $copy $query")
    assertEquals(off(rowsOf(spark.table(copy))), off(rowsOf(sql(query))))
  }

  test("all 22 TPC-H queries") {
    val prefix = unique("disk.db.tpch") + "_"
    Tpch.tables.foreach(table => Tpch.rows(spark, table, 0.01, 1).writeTo(prefix + table).create())
    Tpch.register(spark, prefix)
    try {
      val tabs = Tpch.Queries.map(number => same(Tpch.query(number))).map { case (outcome, tab) =>
        assert(outcome.isRight, outcome)
        assertNativeScans(tab)
        tab
      }
      assert(Seq(1, 6, 15, 18).forall(number => tabs(number - 1).has("IcekeelAggregate")))
    } finally Tpch.tables.foreach(spark.catalog.dropTempView)
  }
}
