package io.icekeel.functions

import io.icekeel.dev.SqlTab
import io.icekeel.memory.MemorySettings
import io.icekeel.support.Env
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.streaming.Trigger

/** Filters that Iceberg is never told of: those with a subquery, and those of a stream. */
class LateFiltersSuite extends OperatorChecks {
  test("a scalar subquery's value skips row groups and pages") {
    val recent =
      s"SELECT k, max(text) FROM $log WHERE id >= (SELECT max(id + 0) FROM $log WHERE k < 9) - 50 GROUP BY k"
    for (isAdaptive <- Seq(true, false))
      withConf(
        "spark.sql.adaptive.enabled" -> isAdaptive,
        "spark.icekeel.verify.fraction" -> (if (isAdaptive) 0 else 1)) {
        val tab = native(recent, "subquery(1)", "IcekeelAggregate(keys=[k")
        assert(
          tab.metric("row groups skipped natively") > 0 && tab.metric("pages skipped natively") > 0,
          tab.metrics)
      }
    assert(netUsesOf(recent, 1) > 0)
  }

  test("subqueries of every type, merged, null and in any place give Spark's rows") {
    def of(value: String) = s"(SELECT $value FROM $every WHERE id % 500 = 7)"
    val filters = "bool i l f d d9 d19 d38 day ts ntz few bin"
      .split(' ')
      .toSeq
      .grouped(5)
      .map(_.map(column => s"($column = ${of(s"max($column)")} OR ${of(s"min($column)")} > $column)")
        .mkString(" AND ") + " OR id = 1")
    val others = Seq(
      s"ts >= ${of("max(ts) - INTERVAL 1 HOUR")}",
      s"few = ${of("max(nothing)")} OR few <=> ${of("min(nothing)")}",
      s"concat(few, ${of("min(id)")}) = 'a7'")
    for (filter <- filters ++ others) native(s"SELECT id FROM $every WHERE $filter", "IcekeelFilter")
    val kept = same(
      s"SELECT id FROM $every WHERE id < ${of("max(id)")} AND initcap(few) = ${of("upper(min(few))")}")._2
    assert(kept.has("subquery(") && filtersInSpark(kept), kept.text)
  }

  test("scans that differ in their subqueries, or in what they make of them, are not taken for one another") {
    val (low, high) = (s"(SELECT min(k) FROM $log WHERE k > 1)", s"(SELECT max(k) FROM $log WHERE k < 5)")
    val sides =
      Seq(s"k > $low", s"k > $high", s"k > $low + 1", s"k > $low AND h > $high", s"k > $high AND h > $low")
    native(
      sides.map(filter => s"SELECT k, count(*) FROM $log WHERE $filter GROUP BY k").mkString(" UNION ALL "))
  }

  test("a subquery's errors are Spark's") {
    ansi(true) {
      assertEquals(same(s"SELECT id FROM $log WHERE id = (SELECT id FROM $log)")._1.isLeft, true)
      val overflow = s"(SELECT max(id + 0) FROM $log) + ${Long.MaxValue}"
      assertEquals(same(s"SELECT id FROM $log WHERE id > $overflow")._1, Left("ARITHMETIC_OVERFLOW"))
      assertEquals(same(s"SELECT id FROM $log WHERE if(id < 0, $overflow, id) = 1")._1, Right(Seq("(1)")))
    }
  }

  /** The rows, and the number of input rows that the stream reports. */
  private def drain(shape: DataFrame => DataFrame): (Seq[String], Long) = {
    val rows = Seq.newBuilder[String]
    val query = shape(spark.readStream.table(log)).writeStream
      .option("checkpointLocation", s"${Env.hdfs.uri}/checkpoints/${unique("c")}")
      .trigger(Trigger.AvailableNow)
      .foreachBatch((batch: DataFrame, _: Long) => { rows ++= rowsOf(batch); () })
      .start()
    query.awaitTermination()
    (rows.result().sorted, query.recentProgress.map(_.numInputRows).sum)
  }

  test("a stream skips columns, row groups and pages, and still counts every row as its input") {
    val size = dataFiles(log).map(_.fileSizeInBytes).sum
    val one = (rows: DataFrame) => rows.where("id = 5").selectExpr("upper(name)")
    val expected = off(drain(one))
    assertEquals(expected, (Seq("('NAME-10')"), Rows.toLong))
    val (found, tab) = SqlTab.during(spark)(drain(one))
    assertNativeScans(tab)
    assertEquals(found, expected)
    assert(
      !filtersInSpark(tab) && tab.metric("rows decoded natively") <= 1000 && tab.bytesRead < size / 4,
      tab.metrics)
    assertEquals(verified(drain(one)), expected)

    val some = (rows: DataFrame) => rows.where("k = 3 AND (id < 900 OR id > 30000)").select("text")
    val inSpark = off(drain(some))
    for (oneIn <- Seq(1, 30, 90))
      assertEquals(withConf(MemorySettings.RefusesOneIn -> oneIn)(inNet(drain(some))._1), inSpark)
  }

  test("two reads of one stream keep their own filters, and one may read no column") {
    val both = (rows: DataFrame) =>
      Seq("k = 1", "k = 2").map(rows.where(_).select("id").repartition(2, rows("id"))).reduce(_.union(_))
    for (shape <- Seq(both, (_: DataFrame).selectExpr("1"))) assertEquals(drain(shape), off(drain(shape)))
  }
}
