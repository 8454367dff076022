package io.icekeel.exchange

import scala.collection.compat._

import io.icekeel.support.{Data, LayoutChecks, SqlSuite}

/** The keys that the library computes, against those of Spark and of the Iceberg that is loaded. */
class KeysSuite extends LayoutChecks {
  private val micros =
    (for (hours <- Seq(-8784L, -744L, -24L, -1L, 0L, 24L, 1416L); offset <- Seq(-1L, 0L, 5L, 1000000L))
      yield hours * 3600000000L + offset) ++ Seq(-62135596800000000L, 253402300799999999L)

  private lazy val table = createAs(
    s"""SELECT *, cast(ts AS timestamp_ntz) AS wall, timestamp_micros(array(${micros.mkString(
        "",
        "L, ",
        "L")})[int(id % ${micros.size})]) AS edge
       |FROM (${Data.primitives(400)})""".stripMargin,
    catalog = "disk"
  )()

  private val keys =
    Seq("bool", "i", "l", "f", "d", "d9", "d18", "d19", "d38", "day", "ts", "ntz", "few", "many", "bin")

  private def copies(query: String) = {
    val (ours, java) = (unique("disk.db.t"), createAs(query, catalog = "disk")())
    (ours, java, writeNatively(s"CREATE TABLE $ours USING iceberg AS $query"))
  }

  test("each transform gives Iceberg's value for each type") {
    val sized = for {
      column <- Seq("i", "l", "d9", "d19", "d38", "few", "many", "bin")
      call <- Seq("bucket(7", "bucket(2147483647", "truncate(3", "truncate(2000000000")
      // There Iceberg's value has more digits than its type.
      if !(call == "truncate(2000000000" && column == "d9")
    } yield s"$call, $column)"
    val periods =
      for (period <- Seq("years", "months", "days"); column <- Seq("day", "ts", "wall"))
        yield s"$period($column)"
    val others = Seq("hours(ts)", "hours(wall)", "bucket(5, day)", "bucket(5, ts)", "bucket(5, ntz)")
    val edges = Seq("years", "months", "days", "hours").map(period => s"$period(edge)")
    // Rows of the second kind are in doubt, which would leave the whole batch to Spark.
    val filters = Seq("unix_micros(edge) >= 0 OR unix_micros(edge) % 1000000 <> -1", "true")
    for ((filter, isDoubted) <- filters.zip(Seq(false, true))) {
      val rows = createAs(s"SELECT * FROM $table WHERE $filter", catalog = "disk")()
      val columns = (sized ++ periods ++ others ++ edges).zipWithIndex.map { case (call, n) =>
        s"disk.system.$call AS c$n"
      }
      val (ours, java, tab) =
        copies(s"SELECT id, bigint(ts) AS seconds, ${columns.mkString(", ")} FROM $rows")
      assert(tab.has("IcekeelProject[") && !tab.has("IcekeelKept"), tab.text)
      assertEquals(tab.metric("rows left to Spark's expressions") > 0, isDoubted)
      assertEquals(rowsInOrder(ours), rowsInOrder(java))
    }
  }

  test("a hash of each type sends a row to Spark's partition") {
    withConf(Verified, "spark.sql.adaptive.enabled" -> false) {
      for (hashed <- keys.grouped(5).map(_.mkString(", "))) {
        val (ours, java, tab) =
          copies(s"SELECT /*+ REPARTITION(5, $hashed) */ id, ${keys.mkString(", ")} FROM $table")
        assertNative(tab, "Exchange")
        assertEquals(rowsInOrder(ours), rowsInOrder(java))
      }
    }
  }

  test("each type sorts as in Spark, in each direction, and equal keys keep their order") {
    for ((key, n) <- keys.zipWithIndex) {
      val order = s"$key ${Seq("ASC", "DESC")(n % 2)} NULLS ${Seq("FIRST", "LAST")(n / 2 % 2)}"
      val ours = unique("disk.db.t")
      assertNative(
        writeNatively(s"CREATE TABLE $ours USING iceberg AS SELECT id, $key FROM $table SORT BY $order"),
        "Sort")
      val expected = off(sql(s"SELECT id, $key FROM $table ORDER BY $order, id").collect().toSeq)
      assertEquals(rowsInOrder(ours), expected.map(SqlSuite.render))
    }
  }

  test("a z-order rewrite puts rows in the order that Iceberg's own key gives") {
    val orders = Seq(
      ("i, l, id", "", true),
      ("few, bin, id", ", 'var-length-contribution', '5'", true),
      ("many, ts, id", ", 'max-output-size', '23'", true),
      // Before 1.12, Iceberg orders the bits of a float otherwise.
      ("d, f, id", "", !isIcebergBefore(12))
    ) ++ Option.when(!isIcebergBefore(12)) {
      // On Spark 3, iceberg-java fails on a date.
      (if (isSpark4) "day, wall, id" else "wall, id", "", true)
    }
    for ((columns, options, isNative) <- orders) {
      val twins =
        new Twins(createAs(s"SELECT id, wall, ${keys.mkString(", ")} FROM $table", catalog = "disk")())
      val tab = writeBoth(twins)(name =>
        s"""CALL disk.system.rewrite_data_files(table => '$name', strategy => 'sort', sort_order => 'zorder($columns)',
           |  options => map('rewrite-all', 'true'$options))""".stripMargin)
      assertNative(tab, "Exchange", "Sort")
      assertEquals(tab.has("IcekeelProject[INTERLEAVE_BYTES"), isNative, tab.text)
      assertEquals(rowsInOrder(twins.ours), rowsInOrder(twins.java))
    }
  }

  test("a function that only has the name of Iceberg's z-order is left to Spark") {
    spark.udf.register("INTERLEAVE_BYTES", (parts: Seq[Array[Byte]]) => parts.flatten.toArray)
    spark.udf.register(
      "other_bytes",
      (text: String) => String.valueOf(text).getBytes.padTo(8, 1.toByte).take(8))
    val (ours, java, tab) =
      copies(s"SELECT INTERLEAVE_BYTES(array(other_bytes(few), other_bytes(many))) AS z FROM $table")
    assertMentions(tab.text, "IcekeelAskSpark[INTERLEAVE_BYTES", "expression: scalaudf is not native")
    assertEquals(rowsInOrder(ours), rowsInOrder(java))
  }
}
