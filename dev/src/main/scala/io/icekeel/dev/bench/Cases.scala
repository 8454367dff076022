package io.icekeel.dev.bench

import io.icekeel.dev.Tpch

object Cases {
  val Database: String = "lake.bench"

  /** Of the TPC-H queries' tables. Each scale has its own. */
  val TpchScale: Int = sys.env.get("SCALE").filter(_.nonEmpty).fold(1)(_.toInt)
  val TpchPrefix: String = if (TpchScale == 1) "tpch_" else s"tpch${TpchScale}_"

  private val Computed: String =
    """SELECT id, pmod(hash(id), 100000) AS bucket, hash(id, 1) / 1000D AS reading,
      |  concat('user-', pmod(hash(id, 2), 1000000)) AS name, timestamp_seconds(1700000000 + id) AS seen
      |FROM range(0, 8000000, 1, 4)""".stripMargin

  private val Q1: String =
    """l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice), sum(l_extendedprice * (1 - l_discount)),
      |sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)), avg(l_quantity), avg(l_extendedprice), avg(l_discount),
      |count(*)""".stripMargin

  private val Q6: String =
    """WHERE l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1995-01-01'
      |AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24""".stripMargin

  private val ByMonth: String =
    "PARTITIONED BY (months(l_shipdate)) TBLPROPERTIES ('write.distribution-mode'='none', 'write.spark.fanout.enabled'='true')"

  private val Derived: String =
    """SELECT l_orderkey, l_partkey, l_extendedprice * (1 - l_discount) AS revenue, year(l_shipdate) AS year,
      |  date_format(l_shipdate, 'yyyy-MM') AS month, datediff(l_receiptdate, l_shipdate) AS days,
      |  upper(trim(l_shipmode)) AS mode, concat(l_returnflag, '-', l_linestatus) AS status, substring(l_comment, 1, 10) AS note
      |FROM %s WHERE l_quantity > 5""".stripMargin

  private val Report: String =
    """year(l_shipdate), month(l_shipdate), lower(l_shipmode), count(*) FILTER (WHERE l_returnflag = 'R'),
      |sum(l_extendedprice / l_quantity), avg(datediff(l_receiptdate, l_shipdate))""".stripMargin

  private val Monthly: String = "PARTITIONED BY (months(l_shipdate))"

  private def rewrite(arguments: String)(table: String): String =
    s"CALL lake.system.rewrite_data_files(table => '$table', ${arguments}options => map('rewrite-all', 'true'))"

  private def anyOf(term: Int => String): String = (1 to 1000).map(term).mkString("WHERE ", " OR ", "")

  private def upsertOf(source: String)(table: String): String = upsert(table, s"$Database.$source")

  private def upsert(table: String, source: String): String =
    s"""MERGE INTO $table t USING $source u ON t.l_orderkey = u.l_orderkey AND t.l_linenumber = u.l_linenumber
       |WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *""".stripMargin

  val statements: Seq[Case] = Seq(
    new Insert("partitioned", 3, Monthly, None),
    new Insert("sorted", 2.6, "", Some("l_partkey, l_shipdate")),
    new Load("load", 2.2, Monthly),
    new Insert("derive", 2.8, "", None, Derived),
    new Change("sort-compaction", 3, "part_copy")(
      rewrite("strategy => 'sort', sort_order => 'l_partkey, l_shipdate', ")),
    new Change("zorder-compaction", 4, "part_copy")(
      rewrite("strategy => 'sort', sort_order => 'zorder(l_partkey, l_suppkey)', ")),
    new Change("delete-cow", 3.5, "yearly")(table => s"DELETE FROM $table WHERE l_partkey % 50 = 0"),
    new Change("update-cow", 3.5, "yearly")(table =>
      s"UPDATE $table SET l_discount = l_discount + 0.01, l_shipmode = 'DRONE' WHERE l_partkey % 50 = 0"),
    new Change("merge-cow", 4, "yearly", Seq("upserts"))(upsertOf("upserts")),
    new Change("delete-mor", 1.3, "yearly_mor", writesData = false)(table =>
      s"DELETE FROM $table WHERE l_partkey % 10 = 0"),
    new Change("merge-mor", 2.5, "yearly_mor", Seq("upserts"))(upsertOf("upserts")),
    new Join(
      "star",
      4,
      "parts",
      "p_brand, sum(l_extendedprice * (1 - l_discount))",
      "ON l_partkey = p_partkey WHERE p_size < 6 GROUP BY 1"),
    new Join(
      "big-join",
      2.8,
      "orders",
      "o_orderpriority, sum(l_quantity)",
      "ON l_orderkey = o_orderkey WHERE o_orderdate >= DATE '1995-01-01' GROUP BY 1"),
    new Query("report", 5, Report, "WHERE substring(l_shipinstruct, 1, 4) <> 'NONE' GROUP BY 1, 2, 3"),
    new Query("distinct", 3.8, "l_returnflag, count(DISTINCT l_partkey)", "GROUP BY 1"),
    new Query("top-n", 5, "*", "ORDER BY l_extendedprice DESC, l_orderkey, l_linenumber LIMIT 100")
  )

  val bare: Seq[Case] = Seq(
    new FullScan("flat", 1.5, "lineitem"),
    new FullScan("nested", 2.3, "nested"),
    new FullScan("position-deletes", 1.8, "position_deletes"),
    new FullScan("deletion-vectors", 1.6, "deletion_vectors"),
    new FullScan("equality-deletes", 1.8, "equality_deletes"),
    new FullScan("small-files", 2, "small_files"),
    new Query("sums", 1.5, "sum(l_orderkey), sum(l_partkey), sum(l_suppkey), sum(l_linenumber)", ""),
    new Query("lookup", 7, "*", "WHERE l_partkey = 123456"),
    new Query("like", 1.8, "count(*)", "WHERE l_comment LIKE '%slyly bold%'"),
    new Query("q1", 6, Q1, "WHERE l_shipdate <= DATE '1998-09-02' GROUP BY 1, 2 ORDER BY 1, 2"),
    new Query("q6", 1.2, "sum(l_extendedprice * l_discount)", Q6),
    new CreateAs("copy", 2, Some("part")),
    new CreateAs("copy-nested", 2.8, Some("nested")),
    new CreateAs("from-rows", 1.5, None, query = Some(Computed)),
    new CreateAs("fanout", 4, Some("part"), ByMonth),
    new Change("compaction", 2.4, "compacted")(rewrite(""))
  )

  val all: Seq[Case] = statements ++ bare

  private val groups: Map[String, Seq[Case]] = Map(
    "all" -> all,
    "statements" -> statements,
    "bare" -> bare,
    "tpch" -> Tpch.Queries.map(new TpchQuery(_)),
    "wide" -> Seq(30, 140, 1000).flatMap { columns =>
      val first = if (columns == 30) 1 else 0.83
      Seq(
        new FullScan(s"scan-$columns", first, s"wide_$columns"),
        new CreateAs(s"copy-$columns", first, Some(s"wide_$columns")))
    },
    "queries" -> Seq(
      new Query("long-or", 1, "count(*)", anyOf(term => s"l_comment = 'slyly bold $term'"), "lineitem_tenth"),
      new Query(
        "long-pairs",
        1,
        "count(*)",
        anyOf(term =>
          s"(l_partkey = ${term * 59} AND l_shipmode = '${if (term % 2 == 0) "AIR" else "RAIL"}')"),
        "lineitem_tenth"),
      new Query(
        "subquery",
        1,
        "max(l_comment)",
        s"WHERE l_orderkey >= (SELECT max(l_orderkey) - 1000 FROM $Database.lineitem)"),
      new Query("unknown-key", 1, "initcap(l_shipmode), sum(l_extendedprice)", "GROUP BY 1"),
      new Query("unknown-value", 1, "l_linenumber, max(sqrt(l_partkey))", "GROUP BY 1"),
      new LatestRows("latest-ordered", "l_orderkey"),
      new LatestRows("latest-scattered", "l_partkey")
    ),
    "merges" -> Seq(
      new Change("merge-all", 1, "yearly", Seq("part"))(upsertOf("part")),
      new StreamedChange("merge-stream", 1, "yearly_small", "feed")(upsert),
      new Change("merge-few", 10, "ordered_mor", Seq("latest"))(upsertOf("latest"))
    ),
    "scaling" -> Seq(
      new FullScan("flat-tenth", 1, "lineitem_tenth"),
      new FullScan("small-files-tenth", 1, "small_files_tenth"),
      new FullScan("one-row", 1, "one_row"),
      new UniqueGroups
    )
  )

  def named(names: Seq[String]): Seq[Case] = {
    val known = groups ++ groups.values.flatten.map(work => work.name -> Seq(work))
    names.flatMap(name =>
      known.getOrElse(
        name,
        sys.error(s"No case is named $name. There are: ${known.keys.toSeq.sorted.mkString(", ")}")))
  }
}
