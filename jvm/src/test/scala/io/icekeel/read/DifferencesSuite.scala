package io.icekeel.read

import io.icekeel.dev.DeleteFiles
import io.icekeel.memory.MemorySettings
import io.icekeel.support.{Data, ImportedFiles}
import org.apache.iceberg.expressions.Literal
import org.apache.iceberg.types.Types
import org.apache.parquet.example.data.Group
import org.apache.parquet.example.data.simple.NanoTime
import org.apache.spark.SparkContext

/**
 * The cases of `docs/reading.md` in which iceberg-java answers, and not with what was stored. Each test shows
 * both answers, so it fails once a release of Iceberg has mended its case. None may reach a user through the
 * net.
 */
class DifferencesSuite extends ImportedFiles {
  private val Files = Seq[(String, String, Group => Unit, String)](
    (
      "array<array<int>>",
      "optional group c (LIST) { repeated group array (LIST) { repeated int32 array; } }",
      row => {
        val lists = row.addGroup(0)
        lists.addGroup(0).append("array", 1).append("array", 2)
        lists.addGroup(0).add("array", 3)
      },
      "[[1, 2], [3]]"),
    ("decimal(12, 4)", "optional int32 c (DECIMAL(5, 2));", _.append("c", -150), "-1.5000"),
    ("decimal(9, 1)", "optional int32 c (DECIMAL(5, 2));", _.append("c", -155), "-1.6"),
    (
      "timestamp",
      "optional int64 c (TIMESTAMP(NANOS, true));",
      _.append("c", -1001L),
      "1969-12-31T23:59:59.999998Z"),
    // As Spark writes this instant, with a day that has wrapped.
    (
      "timestamp",
      "optional int96 c;",
      _.append("c", new NanoTime(-105862232, -32509551616000L)),
      "+290000-12-30T23:00:00Z")
  )

  for ((ty, stored, fill, expected) <- Files) test(s"$stored as $ty") {
    val table = imported(s"c $ty", stored)(fill)
    assertEquals(nativeRows(spark.table(table)), Seq(s"($expected)"))
    assert(javaAnswers(table).exists(_ != Seq(s"($expected)")))
    assertNetRefuses(s"TABLE $table")
  }

  private def withNoMemory[T](body: => T): T = withConf(MemorySettings.RefusesOneIn -> 1)(body)

  private def assertNetRefuses(query: String): Unit =
    assertMentions(
      withNoMemory(failureOf(sql(query).collect())).last.getMessage,
      "memoryOverhead",
      "since it misreads")

  private def assertNetGives(query: String)(stored: String*): Unit = {
    val (rows, tab) = withNoMemory(inNet(rowsOf(sql(query))))
    assertEquals((rows, tab.netUses > 0, tab.bytesDirect), (stored, true, 0L))
  }

  private def assertMisread(query: String)(stored: String*)(java: String*): Unit =
    assertEquals((nativeRows(sql(query)), off(rowsOf(sql(query)))), (stored, java))

  /** For a cause that the net takes away before Java reads. */
  private def assertAvoidable(query: String)(stored: String*)(java: String*): Unit = {
    assertMisread(query)(stored: _*)(java: _*)
    assertNetGives(query)(stored: _*)
  }

  test("a null struct of which only an identity partition column is read") {
    val table = create("s struct<p: int>", "PARTITIONED BY (s.p)")()
    byJava(s"INSERT INTO $table VALUES (NULL)")
    assertMisread(s"SELECT s FROM $table")("(null)")("((null))")
    assertNetRefuses(s"SELECT s FROM $table")
    byJava(s"INSERT INTO $table SELECT struct(1)", s"DELETE FROM $table WHERE s.p IS NULL")
    assertNetGives(s"SELECT s FROM $table")("((1))")
  }

  test("a struct whose fields were all added after the file was written") {
    val table = create("s struct<a: int>, l array<struct<a: int>>")()
    byJava(
      s"INSERT INTO $table SELECT /*+ COALESCE(1) */ * FROM VALUES (struct(1), array(struct(1))), (NULL, NULL)")
    for (parent <- Seq("s", "l.element"))
      byJava(s"ALTER TABLE $table ADD COLUMN $parent.b int", s"ALTER TABLE $table DROP COLUMN $parent.a")
    val (query, stored) = (s"SELECT * FROM $table", Seq("((null), [(null)])", "(null, null)"))
    assertMisread(query)(stored: _*)(
      (if (isIcebergBefore(12)) Seq("(null, null)", "(null, null)") else stored): _*)
    if (isIcebergBefore(12)) assertNetRefuses(query) else assertNetGives(query)(stored: _*)
  }

  test("a row group that Java skips although Spark's filter keeps its rows") {
    val table =
      createAs("SELECT -0.0D AS d FROM range(0, 100, 1, 1)")("write.metadata.metrics.default" -> "none")
    assertAvoidable(s"SELECT count(*) FROM $table WHERE d = 0")("(100)")("(0)")
  }

  test("a row group of timestamps in milliseconds, whose bounds Java takes for microseconds") {
    // Iceberg 1.10's vectorised reader fails on such a column.
    val table =
      imported("c timestamp", "optional int64 c (TIMESTAMP(MILLIS, true));", ByRows)(_.append("c", 5000L))
    assertAvoidable(s"SELECT count(*) FROM $table WHERE c > timestamp_seconds(1)")("(1)")("(0)")
  }

  test("a row group that lacks a column whose initial default matches the filter") {
    val table = createAs("SELECT 1 AS id")("format-version" -> latestFormat)
    Data.addWithDefault(iceberg(table).updateSchema, null, "n", Types.IntegerType.get, Literal.of(7)).commit()
    assertAvoidable(s"SELECT id FROM $table WHERE n = 7")("(1)")(Seq("(1)").filterNot(_ =>
      isIcebergBefore(12)): _*)
  }

  /**
   * Iceberg drops a table's cached deletes when Spark removes any broadcast of that table, which a garbage
   * collection can bring about at any time. Spark's cleaner works under its own lock.
   */
  private def withBroadcastsKept[T](body: => T): T = {
    val cleaner = classOf[SparkContext].getMethod("cleaner").invoke(spark.sparkContext)
    cleaner.asInstanceOf[Option[AnyRef]].get.synchronized(body)
  }

  test("an equality key that was promoted while Iceberg's executor cache held it") {
    val table = createAs("SELECT -1 AS id UNION ALL SELECT 2")()
    iceberg(table).newRowDelta
      .addDeletes(DeleteFiles.equality(iceberg(table), Seq("id"), Seq(Seq(-1))))
      .commit()
    withBroadcastsKept(withConf("spark.sql.iceberg.executor-cache.delete-files.enabled" -> true) {
      assertEquals(check(s"SELECT * FROM $table"), Seq("(2)"))
      byJava(s"ALTER TABLE $table ALTER COLUMN id TYPE bigint")
      assertAvoidable(s"SELECT * FROM $table")("(2)")("(-1)", "(2)")
    })
  }
}
