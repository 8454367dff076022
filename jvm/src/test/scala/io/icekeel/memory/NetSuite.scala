package io.icekeel.memory

import io.icekeel.IcekeelException
import io.icekeel.dev.{DeleteFiles, SqlTab}
import io.icekeel.support.{Data, MemoryChecks}

/** Work that iceberg-java takes over in the middle of a task. */
class NetSuite extends MemoryChecks {
  private val Cap: Long = 16 * MiB
  private val Codec: String = "write.parquet.compression-codec"
  private val TooLong: String = "repeat('0123456789', 700000)"

  private def rows(from: Int, until: Int, longAt: Int): String =
    s"""SELECT id, id % 7 AS k, concat(id, if(id = $longAt, $TooLong, '')) AS s, array(id, NULL) AS l
       |FROM range($from, $until, 1, 1)""".stripMargin

  /** One task's three files, with deletes of both kinds. A row in the second's fourth page has no room. */
  private def threeFiles(version: Int): String = {
    val table = createAs(rows(0, 6000, -1))(
      "format-version" -> version,
      "write.delete.mode" -> "merge-on-read",
      "write.parquet.page-row-limit" -> 1000,
      "read.split.open-file-cost" -> 0)
    byJava(
      s"INSERT INTO $table ${rows(6000, 12000, 9500)}",
      s"INSERT INTO $table ${rows(12000, 18000, -1)}",
      s"DELETE FROM $table WHERE id % 11 = 3")
    val keys = (0L until 18000L by 13).map(Seq(_))
    iceberg(table).newRowDelta.addDeletes(DeleteFiles.equality(iceberg(table), Seq("id"), keys)).commit()
    table
  }

  private lazy val table: String = threeFiles(2)

  private def tight[T](body: => T): T =
    capped(Cap)(
      withConf(
        "spark.icekeel.scan.batchRows" -> 700,
        "spark.sql.iceberg.read.adaptive-split-size.enabled" -> false)(body))

  for ((what, query) <- Seq(
      "flat columns" -> "SELECT id, crc32(s), input_file_name() FROM %s",
      "nested columns" -> "SELECT id, l, crc32(s), input_file_name() FROM %s",
      "metadata columns" -> "SELECT crc32(s), _pos, _file, _deleted FROM %s",
      "a filter" -> "SELECT id, crc32(s) FROM %s WHERE k > 1 AND id %% 5 > 0",
      "a filter beside nested columns" -> "SELECT l, crc32(s) FROM %s WHERE k > 1",
      "pages that were skipped" -> "SELECT id, crc32(s) FROM %s WHERE id < 10 OR id BETWEEN 8200 AND 9700",
      "held groups" -> "SELECT k, count(*), sum(id), avg(length(s)) FROM %s WHERE id %% 3 > 0 GROUP BY k",
      "one held group" -> "SELECT count(*), sum(id), max(length(s)) FROM %s",
      "held groups that Spark would sort" -> "SELECT k, crc32(min(s)), count(l) FROM %s GROUP BY k",
      "groups of a nested column" -> "SELECT k, count(l), sum(length(s)) FROM %s GROUP BY k"
    )) test(s"a scan goes on in the middle of a split, with $what") {
    val tab = tight(checkInNet(query.format(table)))
    // The least string is the one that has no room, in the shuffle and the final aggregate too.
    assertEquals((tab.netUses, tab.tasksPastCap), (if (query.contains("min(s)")) 3L else 1L, 1L))
    assertEquals(tab.has("IcekeelAggregate"), what.contains("group"), tab.text)
    assert(tab.metric("rows decoded natively") > (if (what.contains("skipped")) 1000 else 12000), tab.metrics)
  }

  test("a scan goes on with a filter on the column that has no room") {
    assertEquals(
      tight(checkInNet(s"SELECT id, k, crc32(s) FROM $table WHERE k > 1 AND s LIKE '%5%'")).netUses,
      1L)
  }

  test("a scan goes on with row lineage and deletion vectors, and so does a changelog") {
    needsSpark("4.0")
    val query = s"SELECT id, crc32(s), _row_id, _last_updated_sequence_number FROM ${threeFiles(3)}"
    assertEquals(tight(checkInNet(query)).netUses, 1L)
    val appended = createAs(rows(0, 6000, 3500))("write.parquet.page-row-limit" -> 1000)
    assertEquals(tight(checkInNet(s"SELECT id, crc32(s), _change_type FROM $appended.changes")).netUses, 1L)
  }

  test("Spark's count of input rows, and verification, hold in the net") {
    val query = s"SELECT k, sum(length(s)) FROM $table WHERE k > 1 GROUP BY k"
    def records(tab: SqlTab): Long = tab.metric("internal.metrics.input.recordsRead")
    assertEquals(records(tight(inNet(sql(query).collect()))._2), records(off(watch(sql(query).collect()))))
    for (verified <- Seq(query, s"SELECT id, l, crc32(s) FROM $table WHERE k > 1")) {
      val tab = tight(withConf("spark.icekeel.verify.fraction" -> 1)(checkInNet(verified)))
      assert(tab.netUses > 0 && tab.metric("rows verified against Java") > 9000, tab.metrics)
    }
  }

  test("a limit stops before a row on which Spark's expressions fail") {
    val query = s"SELECT id FROM ${createAs(rows(0, 100, -1))(Codec -> "lzo")} WHERE 1000 % (id - 50) < 5000"
    assertEquals(checkInNet(s"$query LIMIT 20").netUses, 1L)
    assertMentions(failureOf(sql(query).collect()).mkString, "_BY_ZERO")
  }

  test("files that Rust cannot decode go to Java, and the others stay native") {
    val mixed = create("id bigint, k bigint, s string, l array<bigint>")("read.split.open-file-cost" -> 0)
    for ((codec, place) <- Seq("lzo", "zstd", "lzo", "lzo", "zstd").zipWithIndex)
      byJava(
        s"ALTER TABLE $mixed SET TBLPROPERTIES ('$Codec'='$codec')",
        s"INSERT INTO $mixed ${rows(place * 100, place * 100 + 100, -1)}")
    for (query <- Seq(
        s"SELECT *, input_file_name() FROM $mixed",
        s"SELECT k, sum(id) FROM $mixed GROUP BY k")) {
      val tab = checkInNet(query)
      assertEquals(
        (tab.metric("splits left to Java as unreadable"), tab.metric("rows decoded natively")),
        (3L, 200L))
    }
    assertMentions(report, s"    unreadable, $mixed: splits=6 writers=0")
    val copy = create("id bigint, k bigint, s string, l array<bigint>")()
    assert(inNet(sql(s"INSERT INTO $copy TABLE $mixed"))._2.has("IcekeelBatchHandoff"))
    assertEquals(off(rowsOf(spark.table(copy))), off(rowsOf(spark.table(mixed))))
  }

  test("where Java fails too, the error has both causes") {
    val broken = createAs(rows(0, 100, -1))(Codec -> "lzo")
    val location = dataFiles(broken).head.location
    val bytes = Data.bytesOf(iceberg(broken), location)
    Data.overwrite(iceberg(broken), location, bytes.patch(4, Array.fill[Byte](40)(-1), 40))
    val failure = failureOf(spark.table(broken).collect()).last
    assertMentions(failure.getMessage, location, "LZO", "iceberg-java then failed too", "PageHeader")
  }

  private def report: String = sql("SELECT icekeel_report()").head().getString(0) + "\n"

  /** Runs `statement` under the cap that the report names for `subject`. */
  private def assertAdviceHolds(subject: String)(statement: => Any): Unit = {
    val advice =
      s"memory, $subject: .*memoryOverhead=(\\d+)m, or $Limit=(\\d+)m".r.findFirstMatchIn(report).get
    assertEquals(advice.group(1).toInt, 2 * advice.group(2).toInt)
    assertEquals(withConf(Limit -> s"${advice.group(2)}m")(watch(statement)).netUses, 0L)
  }

  test("the report names an overhead that keeps a scan native, and strict mode fails with it") {
    val query = s"SELECT sum(crc32(s)) FROM $table"
    assert(tight(checkInNet(query)).metric("memory overhead to keep reading natively") > 2 * Cap)
    assertAdviceHolds(table)(sql(query).collect())
    val failure = tight(withConf("spark.icekeel.strict" -> true)(failureOf(sql(query).collect()).last))
    assertEquals(failure.asInstanceOf[IcekeelException].kind, IcekeelException.Kind.Memory)
    assertMentions(failure.getMessage, "spark.executor.memoryOverhead=", Limit, "spark.icekeel.strict")
  }

  private def target(clauses: String)(properties: (String, Any)*): String =
    create("id bigint, k bigint, s string, l array<bigint>", clauses)(properties: _*)

  private val Refused: String = rows(0, 20000, 15000).replace(TooLong, "repeat('0123456789', 120000)")

  for ((what, clauses, properties) <- Seq[(String, String, Seq[(String, Any)])](
      ("no partitions", "", Nil),
      ("fanout", "PARTITIONED BY (k)", Seq("write.distribution-mode" -> "none")),
      ("clustered partitions", "PARTITIONED BY (k)", Seq("write.spark.fanout.enabled" -> false))
    )) test(s"a write goes on in new files, with $what") {
    val written = target(clauses)(properties: _*)
    val (_, tab) =
      tight(withConf("spark.icekeel.verify.fraction" -> 1)(inNet(sql(s"INSERT INTO $written $Refused"))))
    val files = dataFiles(written)
    // The shuffle and the sort in front of a clustered writer have no room for the row either.
    val inSpark = if (what.startsWith("clustered")) 2L else 0L
    assertEquals((tab.netUses, tab.metric("tasks left to Spark at the memory cap")), (1 + inSpark, inSpark))
    assertEquals(tab.metric("files verified against Java"), files.size.toLong)
    assertEquals(files.map(file => Data.writerOf(file.location)).toSet, Set("Icekeel", "parquet-mr"))
    assertEquals(files.map(_.location).toSet, filesOnStorage(written).toSet)
    // One factory has numbered them all.
    assertEquals(files.map(_.location.takeRight(13).take(5).toInt).sorted, 1 to files.size)
    assertEquals(checksum(written), checksum(s"($Refused)"))
    assertAdviceHolds(written)(sql(s"INSERT INTO $written $Refused"))
  }

  test("a write that fails in the net leaves no file, and strict mode fails at the refusal") {
    val written = target("")()
    val failing = s"SELECT if(id = 19000, raise_error('stop'), id), k, s, l FROM ($Refused)"
    assertMentions(tight(failureOf(sql(s"INSERT INTO $written $failing"))).mkString, "stop")
    val failure =
      tight(withConf("spark.icekeel.strict" -> true)(failureOf(sql(s"INSERT INTO $written $Refused")).last))
    assertMentions(failure.getMessage, Limit, "spark.icekeel.strict")
    assertEquals(filesOnStorage(written), Nil)
  }

  for (mode <- Seq("copy-on-write", "merge-on-read"))
    test(s"an UPDATE by $mode keeps its lineage in the net") {
      def updated(run: String => Any): Seq[String] = {
        val written =
          createAs(rows(0, 3000, -1))("format-version" -> latestFormat, "write.update.mode" -> mode)
        run(s"UPDATE $written SET s = if(id = 2000, $TooLong, s) WHERE k > 2")
        off(rowsOf(sql(s"SELECT id, crc32(s), l, _row_id, _last_updated_sequence_number FROM $written")))
      }
      assertEquals(
        updated(statement =>
          assertEquals(tight(inNet(sql(statement)))._2.metric("writers left to Java at the memory cap"), 1L)),
        updated(byJava(_)))
    }

  test("a task that can reserve nothing is all done by Java") {
    val copy = target("")()
    val (_, tab) = withConf(MemorySettings.RefusesOneIn -> 1)(inNet(sql(s"INSERT INTO $copy TABLE $table")))
    assertEquals((tab.metric("splits left to Java at the memory cap"), tab.bytesDirect), (3L, 0L))
    assertEquals(checksum(copy), checksum(table))
  }
}
