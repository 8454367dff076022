package io.icekeel.rowlevel

import scala.jdk.CollectionConverters._
import scala.util.Try

import io.icekeel.support.Data
import org.apache.iceberg.DataFiles
import org.apache.iceberg.expressions.Expressions
import org.apache.spark.sql.functions.udf

class RewriteSuite extends ChangeChecks {
  private val Rows =
    "SELECT id, int(id % 4) AS p, md5(string(id)) AS s, array(id) AS l FROM range(0, 20000, 1, 2)"

  private def twinsOf(layout: String = "PARTITIONED BY (p)")(properties: (String, Any)*): Twins =
    new Twins(createAs(Rows, layout, "disk")(properties: _*))

  private def upsert(first: Int, last: Int, step: Int = 1)(table: String): String =
    s"""MERGE INTO $table t USING (SELECT id, int(id % 4) AS p, 'new' AS s, array(id) AS l FROM range($first, $last, $step, 2)) n
       |ON t.id = n.id WHEN MATCHED AND n.id % 7 = 0 THEN DELETE WHEN MATCHED AND n.id % 3 > 0 THEN UPDATE SET *
       |WHEN NOT MATCHED THEN INSERT *""".stripMargin

  for (version <- Seq(2, 3)) test(s"only the rows that change are shuffled, in version $version") {
    val twins = twinsOf()("format-version" -> version)
    val (keys, shout) = (createAs("SELECT id * 8 AS id FROM range(20)")(), udf((text: String) => s"$text!"))
    spark.udf.register("shout", shout)
    val statements = Seq[(String => String, Int)](
      (t => s"DELETE FROM $t WHERE id % 50 = 1", 0),
      (t => s"DELETE FROM $t WHERE id - 1 IN (SELECT id FROM $keys)", 20),
      (t => s"UPDATE $t SET s = upper(s) WHERE id % 50 = 2", 0),
      (t => s"UPDATE $t SET id = id + 0 * p", 0),
      (t => s"UPDATE $t SET s = shout(s), l = array() WHERE id % 200 = 3", 100),
      (t => s"UPDATE $t SET p = 9 WHERE id % 200 = 4", 100),
      (t => s"UPDATE $t SET s = (SELECT string(max(id)) FROM $keys) WHERE id IN (SELECT id FROM $keys)", 60),
      (upsert(19950, 20050), 300)
    )
    for ((statement, changed) <- statements) {
      val tab = withConf(Verified)(rewriteBoth(twins)(statement))
      assert(shuffled(tab) <= changed + 20, s"${statement("t")} shuffled ${shuffled(tab)}")
      assert(tab.metric("rows verified against Java") > 0 && tab.metric("files verified against Java") > 0)
      assertEquals(dataFiles(twins.ours).size, dataFiles(twins.java).size)
    }
  }

  test("files with deletes, of an older schema, and in several tasks lose just their changed rows") {
    for (version <- Seq(2, 3)) {
      val twins = twinsOf("")(Data.SmallGroups ++ modes("merge-on-read") :+ ("format-version" -> version): _*)
      for (table <- Seq(twins.ours, twins.java)) byJava(s"DELETE FROM $table WHERE id % 10 = 3")
      twins.alter("UNSET TBLPROPERTIES ('write.delete.mode', 'write.update.mode', 'write.merge.mode')")
      twins.alter("ALTER COLUMN p TYPE bigint")
      val before = dataFiles(twins.ours).size
      withConf(Advised -> 100000)(rewriteBoth(twins)(upsert(5000, 25000, 11)))
      assert(dataFiles(twins.ours).size > 2 * before && deleteFiles(twins.ours).isEmpty)
    }
  }

  test("a file in which rows only match is replaced, and with NOT MATCHED BY SOURCE every file is") {
    val twins = twinsOf()()
    def merge(clause: String)(table: String): String =
      s"MERGE INTO $table t USING (SELECT 5L AS id) n ON t.id = n.id WHEN MATCHED AND t.p < 0 THEN DELETE $clause"
    for ((clause, files) <- Seq("" -> "1", "WHEN NOT MATCHED BY SOURCE AND t.id = 6 THEN DELETE" -> "4")) {
      rewriteBoth(twins)(merge(clause))
      assertEquals(iceberg(twins.ours).currentSnapshot.summary.get("deleted-data-files"), files)
    }
    rewriteBoth(twins)(t => s"DELETE FROM $t WHERE s LIKE '%z%'")
  }

  test("the source's keys skip pages of the pass that finds matches, and none of the pass that copies") {
    val twins = twinsOf("")("write.parquet.page-row-limit" -> 100)
    val recent = createAs(s"SELECT * FROM ($Rows) WHERE id >= 19990")()
    val tab = rewriteBoth(twins)(t =>
      s"MERGE INTO $t t USING $recent n ON t.id = n.id WHEN MATCHED THEN UPDATE SET s = 'new' WHEN NOT MATCHED THEN INSERT *")
    assertMentions(tab.text, "IcekeelRuntimeFilter")
    assert(tab.metric("rows decoded natively") <= 10000 + 300, tab.metric("rows decoded natively"))
    assert(rewriteBoth(twins)(t => s"DELETE FROM $t WHERE id = 10050").metric("pages skipped natively") > 0)
  }

  test("a MERGE writes its new rows in the order of its keys, as Spark's join gives them") {
    val twins = twinsOf("PARTITIONED BY (truncate(100, p))")(modes("merge-on-read"): _*)
    val source = createAs(s"SELECT * FROM ($Rows) WHERE id % 3 = 0 ORDER BY s")()
    val settings = Seq("spark.sql.autoBroadcastJoinThreshold" -> -1, "spark.sql.shuffle.partitions" -> 1)
    val tab = withConf(settings: _*)(changeBoth(twins)(t =>
      s"MERGE INTO $t t USING $source n ON t.id = n.id WHEN MATCHED THEN UPDATE SET s = 'new' WHEN NOT MATCHED THEN INSERT *"))
    assertMentions(tab.text, "IcekeelJoin")
    val ids = off(
      sql(s"SELECT id FROM ${twins.ours} WHERE s = 'new' ORDER BY _file, _pos").collect().map(_.getLong(0)))
    assertEquals(ids.toSeq, (0L until 20000L by 3))
  }

  test("a row that matches twice fails the MERGE, also where a skewed join gives it to two tasks") {
    val table = createAs(Rows, catalog = "disk")()
    val source = "SELECT if(id % 1000 = 0, 7, -2 * id) AS id, repeat('x', 50) AS s FROM range(0, 4000, 1, 4)"
    val skewed = Seq(
      "autoBroadcastJoinThreshold" -> -1,
      "adaptive.skewJoin.skewedPartitionThresholdInBytes" -> 1,
      "adaptive.skewJoin.skewedPartitionFactor" -> 0,
      "adaptive.advisoryPartitionSizeInBytes" -> 1000,
      "adaptive.forceOptimizeSkewedJoin" -> true
    ).map { case (key, value) => (s"spark.sql.$key", value) }
    for (settings <- Seq(Nil, skewed); condition <- Seq("", "AND t.id < 0")) withConf(settings: _*) {
      val merge =
        s"""MERGE INTO $table t USING ($source) n ON t.id = n.id WHEN MATCHED $condition THEN UPDATE SET s = n.s
                     |WHEN NOT MATCHED THEN INSERT (id, p, s, l) VALUES (n.id, 0, n.s, NULL)""".stripMargin
      val tab = watch(assertMentions(failureOf(sql(merge)).mkString, "MERGE_CARDINALITY_VIOLATION"))
      assertMentions(off(failureOf(sql(merge))).mkString, "MERGE_CARDINALITY_VIOLATION")
      assertEquals((tab.has("IcekeelRewrite"), tab.has("skew")), (true, settings.nonEmpty), tab.text)
    }
    assertEquals(iceberg(table).snapshots.asScala.size, 1)
  }

  for (order <- Seq("UNORDERED", "ORDERED BY s"))
    test(s"fifty MERGEs leave about as many files as Java's, $order") {
      val twins = twinsOf("PARTITIONED BY (truncate(2, p))")("write.parquet.row-group-size-bytes" -> 40000)
      if (order != "UNORDERED") twins.alter(s"WRITE $order")
      // So that Spark's plan can follow the advised size, as it does for a large table.
      val settings = Seq(
        "shuffle.partitions" -> 12,
        "adaptive.coalescePartitions.minPartitionSize" -> 1,
        "adaptive.advisoryPartitionSizeInBytes" -> 100000)
      withConf(settings.map { case (key, value) => (s"spark.sql.$key", value) } :+ (Advised -> 300000): _*) {
        for (round <- 0 until 50; statement = upsert(round, 21000 + round * 20, 499) _) {
          sql(statement(twins.ours))
          byJava(statement(twins.java))
        }
      }
      assertSamePartitions(twins)
      val Seq(ours, java) = Seq(twins.ours, twins.java).map(dataFiles(_).size): @unchecked
      assert(ours > 2 && ours <= 1.5 * java, s"$ours against $java")
      if (order != "UNORDERED") assertFilesSorted(twins.ours)
    }

  test("small files of a partition are joined, up to the advised size") {
    for ((advised, files) <- Seq(100 -> 2, (1 << 28) -> 1);
      change <- Seq("DELETE FROM %s", "UPDATE %s SET s = ''")) {
      val twins = twinsOf("")()
      withConf(Advised -> advised)(rewriteBoth(twins)(t => s"${change.format(t)} WHERE id % 2 = 0"))
      assertEquals(dataFiles(twins.ours).size, files)
    }
  }

  test("many new rows of a sorted table go to files whose ranges do not overlap") {
    val twins = twinsOf("")()
    twins.alter("WRITE ORDERED BY id")
    val everyRow = (t: String) =>
      s"MERGE INTO $t t USING (SELECT * FROM ($Rows) DISTRIBUTE BY s) n ON t.id = n.id WHEN MATCHED THEN UPDATE SET *"
    // Spark's plan counts each row twice in its summary, since it samples them.
    assertMentions(withConf(Advised -> 200000)(writeBoth(twins)(everyRow)).text, "IcekeelRewrite")
    val ranges = off(sql(s"SELECT min(id), max(id) FROM ${twins.ours} GROUP BY _file ORDER BY 1").collect())
    assert(ranges.length > 1 && ranges.sliding(2).forall(pair => pair(0).getLong(1) < pair(1).getLong(0)))
    assertFilesSorted(twins.ours)
  }

  test("a commit that lands between the two passes ends the statement as it does without us") {
    def race(isolation: String, rival: String): (Boolean, Seq[String]) = {
      val table = createAs(Rows, "PARTITIONED BY (p)", "disk")("write.merge.isolation-level" -> isolation)
      val (other, files) = (iceberg(table), dataFiles(table))
      val twin = DataFiles.builder(other.spec).copy(files.head).withPath(s"${files.head.location}.copy").build
      Data.overwrite(other, twin.location, Data.bytesOf(other, files.head.location))
      RewriteSuite.rival = Some(() =>
        rival match {
          case "append" => other.newAppend.appendFile(twin).commit()
          case "delete" => other.newDelete.deleteFromRowFilter(Expressions.equal("p", 0)).commit()
          case "other delete" => other.newDelete.deleteFromRowFilter(Expressions.equal("p", 1)).commit()
          case "compaction" => other.newRewrite.deleteFile(files.head).addFile(twin).commit()
        })
      val merge =
        s"MERGE INTO $table t USING (SELECT 4L AS id) n ON t.id = n.id WHEN MATCHED THEN UPDATE SET s = overtake(t.s)"
      (
        Try(sql(merge)).isSuccess,
        off(rowsOf(sql(s"SELECT p, count(*), count_if(s = '') FROM $table GROUP BY p"))))
    }
    spark.udf.register("overtake", RewriteSuite.overtake)
    val outcomes =
      for (isolation <- Seq("serializable", "snapshot");
        rival <- Seq("append", "delete", "other delete", "compaction")) yield {
        val expected = off(race(isolation, rival))
        assertMentions(
          watch(assertEquals(race(isolation, rival), expected, (isolation, rival))).text,
          "IcekeelRewrite")
        expected._1
      }
    assertEquals(outcomes.toSet, Set(true, false))
  }

  test("a manifest's wrong count of rows does not stop it") {
    val source = dataFiles(createAs(s"$Rows WHERE id < 100", catalog = "disk")()).head
    val twins = new Twins({
      val table = createAs(s"$Rows WHERE false", catalog = "disk")()
      Data.register(iceberg(table), source.location, rows = 1)
      table
    })
    rewriteBoth(twins)(t => s"DELETE FROM $t WHERE id % 100 = 5")
  }

  test("what it cannot keep exact runs on Spark's plan, and says why") {
    def assertKept(twins: Twins, why: String)(statement: String => String): Unit = {
      val tab = changeBoth(twins)(statement)
      assert(!tab.has("IcekeelRewrite") && tab.has(s"rewrite: $why"), tab.text)
    }
    val (twins, delete) = (twinsOf()(), (table: String) => s"DELETE FROM $table WHERE id % 100 = 1 + p")
    withConf("spark.icekeel.rowLevel.enabled" -> false)(
      assertKept(twins, "spark.icekeel.rowLevel.enabled is false")(delete))
    assertKept(twins, "Spark copies a row once for each match")(t =>
      s"MERGE INTO $t t USING (SELECT * FROM range(3)) n ON t.id = n.id DIV 2 WHEN NOT MATCHED BY SOURCE AND t.id = 9 THEN DELETE")
    val doubled = twinsOf("")()
    for (table <- Seq(doubled.ours, doubled.java))
      iceberg(table).newAppend.appendFile(dataFiles(table).head).commit()
    assertKept(doubled, "the table lists a file twice")(delete)
    twins.alter("ADD PARTITION FIELD bucket(2, id)")
    assertKept(twins, "some files have an older partition spec")(t =>
      s"UPDATE $t SET s = 'old' WHERE id % 100 < 4")
    assertMentions(sql("SELECT icekeel_report()").head().getString(0), "copy-on-write statements: rewritten=")
  }

  test("a column that has the position's name fails a statement, as it does in Java") {
    val twins = twinsOf()()
    twins.alter("ADD COLUMN _pos BIGINT")
    def merge(table: String) =
      s"MERGE INTO $table t USING (SELECT * FROM range(30)) n ON t.id = n.id WHEN MATCHED THEN DELETE"
    for (run <- Seq(() => sql(merge(twins.ours)), () => byJava(merge(twins.java))))
      assertMentions(intercept[Exception](run()).getMessage, "reserved for Iceberg metadata columns: [_pos]")
  }

  for (version <- Seq(2, 3); fansOut <- Seq(true, false))
    test(s"merge-on-read shuffles a record for each file's positions, in version $version, fanout $fansOut") {
      val twins = twinsOf()(
        modes("merge-on-read") ++ Seq("format-version" -> version, "write.spark.fanout.enabled" -> fansOut) ++
          Seq("write.parquet.row-group-size-bytes", "read.split.target-size").map(_ -> 40000): _*)
      val statements = Seq[(String => String, Int)](
        (t => s"DELETE FROM $t WHERE id % 3 = 1", 0),
        (t => s"DELETE FROM $t WHERE id % 5 = 1", 0),
        (t => s"UPDATE $t SET s = 'new' WHERE id % 100 = 2", 200))
      for ((statement, added) <- statements) {
        val tab = changeBoth(twins)(statement)
        assert(tab.has("IcekeelPositions") && shuffled(tab) <= added + 40, s"${shuffled(tab)} in ${tab.text}")
        assertEquals(deleteFiles(twins.ours).size, deleteFiles(twins.java).size)
      }
    }
}

object RewriteSuite {
  @volatile private var rival: Option[() => Unit] = None

  private val overtake: String => String = _ => {
    rival.foreach(_())
    rival = None
    ""
  }
}
