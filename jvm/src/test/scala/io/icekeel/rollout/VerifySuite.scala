package io.icekeel.rollout

import io.icekeel.IcekeelException
import io.icekeel.support.{Data, Env, Logs}
import org.apache.iceberg.hadoop.HadoopFileIO
import org.apache.iceberg.io.InputFile
import org.apache.spark.TaskContext

/**
 * Shows a task's own thread, on which iceberg-java reads, another file than it shows the bridge's threads.
 */
class TwoFacedFileIo extends HadoopFileIO {
  private def forged(location: String): Option[InputFile] =
    TwoFacedFileIo.forgery.filter(_ => TaskContext.get() != null && location.endsWith(".parquet")).map {
      other =>
        val (real, shown) = (location, super.newInputFile(other))
        new InputFile {
          override def getLength = shown.getLength
          override def newStream = shown.newStream
          override def location = real
          override def exists = true
        }
    }

  override def newInputFile(location: String): InputFile =
    forged(location).getOrElse(super.newInputFile(location))

  override def newInputFile(location: String, length: Long): InputFile =
    forged(location).getOrElse(super.newInputFile(location, length))
}

object TwoFacedFileIo {
  @volatile var forgery: Option[String] = None
}

class VerifySuite extends ReportChecks {
  private val fraction = "spark.icekeel.verify.fraction"

  private def rowsVerified(body: => Any): Long =
    withConf(fraction -> 1)(watch(body).metric("rows verified against Java"))

  private def rows(count: Int, changed: Int = -1) =
    s"SELECT id, named_struct('l', array(if(id = $changed, 'secret', 'x'))) AS s FROM range(0, $count, 1, 1)"

  /** The message with which `statement` fails on a table of 100 rows, when Java is shown `forgery`. */
  private def differenceIn(forgery: String)(statement: String => String): (String, String) =
    withCatalog(s"${Env.hdfs.uri}/warehouse", "io-impl" -> classOf[TwoFacedFileIo].getName) { catalog =>
      val table = createAs(rows(100), catalog = catalog)()
      val files = filesOnStorage(table)
      TwoFacedFileIo.forgery = Some(dataFiles(createAs(forgery)()).head.location)
      val failure =
        try withConf(fraction -> 1)(failureOf(sql(statement(table)).collect()))
        finally TwoFacedFileIo.forgery = None
      assertEquals((iceberg(table).history.size, filesOnStorage(table)), (1, files))
      assert(!failure.mkString.contains("secret"))
      val difference = failure.collectFirst {
        case difference: IcekeelException if difference.kind == IcekeelException.Kind.Difference => difference
      }
      (difference.getOrElse(throw failure.head).getMessage, files.head)
    }

  test("a scan that differs fails with the file, the column and the row") {
    val cases = Seq(
      (rows(100, changed = 57), "SELECT * FROM %s", "column s.l.element of row 57 "),
      (
        rows(100, changed = 57),
        "SELECT * FROM %s WHERE id > 50 AND hash(id) != 0",
        "column s.l.element of row 57 "),
      (rows(101), "SELECT * FROM %s", "Icekeel lacks row 100 "),
      (rows(99), "SELECT * FROM %s", "only Icekeel reads a row after row 98 "),
      (s"${rows(100)} WHERE id != 7", "SELECT sum(id) FROM %s", "column id of row 7 ")
    )
    for ((forgery, query, expected) <- cases) {
      val (message, file) = differenceIn(forgery)(query.format(_))
      assertMentions(message, s"$file: $expected")
    }
  }

  test("a written file that differs fails before the commit, and is deleted") {
    val cases = Seq(
      (rows(100, changed = 57), "column s.l.element of row 57"),
      (rows(99), "row 99 is missing"),
      (rows(101), "row 100 was never written to it"))
    for ((forgery, expected) <- cases) {
      val (message, file) = differenceIn(forgery)(table => s"INSERT INTO $table ${rows(100)}")
      assertMentions(message, file.take(file.lastIndexOf('/')), s".parquet: $expected")
    }
  }

  private val logging = Seq(fraction -> 1, "spark.icekeel.verify.onDifference" -> "log")

  /** Runs `body` on a table of 100 rows while Java is shown `forgery`, and gives what was logged. */
  private def loggedFor(forgery: String, clauses: String = "")(body: String => Unit): (String, Seq[String]) =
    withCatalog(s"${Env.hdfs.uri}/warehouse", "io-impl" -> classOf[TwoFacedFileIo].getName) { catalog =>
      val table = createAs(rows(100), clauses, catalog)("write.spark.fanout.enabled" -> false)
      TwoFacedFileIo.forgery = Some(dataFiles(createAs(forgery)()).head.location)
      val log =
        try withConf(logging: _*)(Logs.during(body(table)))
        finally TwoFacedFileIo.forgery = None
      (table, log.filter(_.contains("iceberg-java differ")))
    }

  test("with onDifference=log, a scan that differs goes on with Java's rows") {
    val queries =
      Seq("SELECT * FROM %s WHERE id > 50", "SELECT id % 2, max(s.l[0]), sum(id) FROM %s GROUP BY 1")
    val forgery = s"${rows(100, changed = 57)} WHERE id != 7"
    val (table, log) = loggedFor(forgery) { table =>
      for (query <- queries)
        assertEquals(rowsOf(sql(query.replace("%s", table))), rowsOf(sql(query.replace("%s", s"($forgery)"))))
    }
    assertEquals(log.count(_.endsWith("The task goes on with iceberg-java's rows.")), 2, log)
    assert(!log.mkString.contains("secret"))
    assertEquals(figuresOf(table).get("differences").asInt, 2)
  }

  test("with onDifference=log, a write that differs commits Java's files, and leaves no other") {
    val (table, log) =
      loggedFor(rows(3), "PARTITIONED BY (bucket(3, id))")(table => sql(s"INSERT INTO $table ${rows(100)}"))
    assertEquals(
      log.count(_.endsWith("The task goes on with iceberg-java's files.")),
      figuresOf(table).get("differences").asInt)
    assert(log.nonEmpty && dataFiles(table).forall(file => Data.writerOf(file.location) == "parquet-mr"))
    assertEquals(filesOnStorage(table).sorted, dataFiles(table).map(_.location))
    assertEquals(off(rowsOf(sql(s"TABLE $table"))), rowsOf(sql(s"(${rows(100)}) UNION ALL (${rows(100)})")))
  }

  test("with onDifference=log, a rewrite whose untouched rows differ still fails") {
    needsSpark("3.5")
    loggedFor(rows(100, changed = 57)) { table =>
      assertMentions(
        failureOf(sql(s"DELETE FROM $table WHERE id = 3")).mkString,
        "column s.l.element of row 57")
      assertEquals(iceberg(table).history.size, 1)
    }
  }

  test("with onDifference=log, tasks that agree stay native, and a row past a limit raises no error") {
    val table = createAs("SELECT id FROM range(0, 20000, 1, 1)")()
    withConf(logging: _*) {
      val tab = watch(assertEquals(nativeRows(sql(s"SELECT * FROM $table WHERE id % 2 = 0")).size, 10000))
      assertEquals(
        (tab.metric("rows verified against Java"), tab.metric("internal.metrics.input.recordsRead")),
        (10000L, 20000L))
      assertEquals(check(s"SELECT * FROM $table WHERE 9 / (19000 - id) > 0 LIMIT 1"), Seq("(0)"))
    }
    assertEquals(figuresOf(table).get("differences").asInt, 0)
  }

  test("scans that agree pass, whatever each reader skips") {
    val table =
      createAs(Data.primitives(3000))(Data.SmallGroups :+ ("write.delete.mode" -> "merge-on-read"): _*)
    byJava(s"DELETE FROM $table WHERE id % 10 = 0")
    assertEquals(rowsVerified(check(s"SELECT *, input_file_name() FROM $table")), 2700L)
    assertEquals(rowsVerified(check(s"SELECT * FROM ${createAs(Data.Nested)()}")), 2000L)
    // Spark keeps the first of these filters, since part of it is not pushed.
    assertEquals(rowsVerified(check(s"SELECT * FROM $table WHERE tiny + hash(id) != 0.5D AND id = 1234")), 1L)
    assertEquals(
      rowsVerified(check(s"SELECT few, sum(d), min(many), avg(d18) FROM $table WHERE id < 1000 GROUP BY 1")),
      900L)
    assertEquals(
      withConf("spark.icekeel.pushdown.enabled" -> false)(
        rowsVerified(check(s"SELECT * FROM $table WHERE id = 11"))),
      1L)
    val records = withConf(fraction -> 1)(watch(sql(s"SELECT sum(d9) FROM $table").collect()))
    assertEquals(records.metric("internal.metrics.input.recordsRead"), 2700L)
  }

  test("writes that agree pass: fanned out, rolled, handed over as batches, and with row lineage") {
    val properties = Seq(
      "format-version" -> latestFormat,
      "write.distribution-mode" -> "none",
      "write.spark.fanout.enabled" -> true,
      "write.target-file-size-bytes" -> 1000,
      "write.update.mode" -> "merge-on-read"
    )
    val (source, table) = (
      createAs(Data.primitives(7000))(),
      createAs(Data.primitives(0), "PARTITIONED BY (bool)")(properties: _*))
    def filesVerified(statement: String) =
      withConf(fraction -> 1)(writeNatively(statement)).metric("files verified against Java")
    assertEquals(filesVerified(s"INSERT INTO $table TABLE $source"), dataFiles(table).size.toLong)
    assert(dataFiles(table).size > 6)
    assert(filesVerified(s"UPDATE $table SET few = 'new' WHERE id % 100 = 0") > 0)
    assert(filesVerified(s"DELETE FROM $table WHERE id % 100 = 1") > 0)
    assertEquals(filesVerified(s"CREATE TABLE ${unique("lake.db.t")} USING iceberg AS ${Data.Nested}"), 1L)
    assertEquals(check(s"SELECT * FROM $table").size, 6930)
  }

  test("the fraction is a share of the tasks") {
    val table = unique("disk.db.t")
    val written = withConf(fraction -> 0.5)(
      writeNatively(s"CREATE TABLE $table USING iceberg AS SELECT id FROM range(0, 40, 1, 40)"))
    val read =
      withConf(fraction -> 0.5)(watch(checkFrame(spark.read.option("split-size", 1L << 20).table(table))))
    for (verified <- Seq(
        written.metric("files verified against Java"),
        read.metric("rows verified against Java")))
      assert(verified > 0 && verified < 40, verified)
    assertEquals(watch(check(s"SELECT * FROM $table")).metric("rows verified against Java"), 0L)
    assertMentions(
      withConf(fraction -> 2)(failureOf(spark.table(table).collect())).mkString,
      "must be a number from 0 to 1")
  }
}
