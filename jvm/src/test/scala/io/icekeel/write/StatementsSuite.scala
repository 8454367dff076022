package io.icekeel.write

import io.icekeel.support.{Data, Env, TwinSuite}
import org.apache.spark.sql.streaming.{DataStreamWriter, Trigger}
import org.apache.spark.sql.Row

class StatementsSuite extends TwinSuite {
  private val Rows = "SELECT id, id DIV 100 AS p, 'old' AS s, array(id) AS l FROM range(0, 300, 1, 1)"

  private def rewrite(arguments: String = "")(table: String): String =
    s"CALL lake.system.rewrite_data_files(table => '$table', ${arguments}options => map('rewrite-all', 'true', 'max-concurrent-file-group-rewrites', '1'))"

  for (version <- Seq(2, 3); mode <- Seq("copy-on-write", "merge-on-read"))
    test(s"DELETE, UPDATE, MERGE and compaction, $mode, in version $version") {
      val modes = Seq("delete", "update", "merge").map(command => s"write.$command.mode" -> mode)
      val twins = new Twins(createAs(Rows, "PARTITIONED BY (p)")(modes :+ ("format-version" -> version): _*))
      import twins.{both, java, ours}
      def rowIds: Set[String] =
        if (version < 3) Set.empty else check(s"SELECT id, _row_id FROM $ours WHERE id < 300").toSet
      val idsBefore = rowIds
      val delete = (table: String) => s"DELETE FROM $table WHERE id = 50 OR id = 250"
      if (mode == "copy-on-write") both(delete)
      else {
        // It writes no data file, so there is nothing to do natively and nothing to decline.
        assert(!withConf("spark.icekeel.strict" -> true)(watch(sql(delete(ours)))).has("IcekeelWrite"))
        byJava(delete(java))
      }
      both(t => s"UPDATE $t SET s = 'updated', p = 7 WHERE id IN (51, 120)")
      both(t => s"""MERGE INTO $t t USING (SELECT * FROM range(290, 310)) n ON t.id = n.id
                   |WHEN MATCHED AND n.id % 2 = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET s = 'merged', l = array(1, NULL)
                   |WHEN NOT MATCHED THEN INSERT (id, p, s, l) VALUES (n.id, 3, 'new', NULL)""".stripMargin)
      assertEquals(deleteFiles(ours).size, deleteFiles(java).size)
      assert(both(rewrite()).has("IcekeelBatchHandoff"))
      assertEquals(deleteFiles(ours).size, deleteFiles(java).size)
      assert(rowIds.subsetOf(idsBefore) && rowIds.size == (if (version < 3) 0 else 293))
    }

  test("compaction by sort and by z-order") {
    for (version <- Seq(2, 3)) {
      val twins = new Twins(createAs(Rows)("format-version" -> version))
      twins.alter("WRITE LOCALLY ORDERED BY p DESC, id")
      twins.both(rewrite("strategy => 'sort', "))
      for (table <- Seq(twins.ours, twins.java))
        assertEquals(dataFiles(table).map(_.sortOrderId.intValue), Seq(if (isIcebergBefore(11)) 0 else 1))
      twins.both(rewrite("strategy => 'sort', sort_order => 'zorder(s, id)', "))
    }
  }

  test("RTAS, a branch, write-audit-publish and write.data.path") {
    val twins = new Twins(createAs(Rows)())
    import twins.{alter, both, ours}
    both(t => s"REPLACE TABLE $t USING iceberg PARTITIONED BY (truncate(2, p)) AS $Rows")
    alter("CREATE BRANCH audit")
    both(t => s"INSERT INTO $t.branch_audit VALUES (-1, 0, 'branch', NULL)")
    alter("SET TBLPROPERTIES ('write.wap.enabled'='true')")
    withConf("spark.wap.branch" -> "audit")(both(t => s"UPDATE $t SET s = 'audited' WHERE id = -1"))
    withConf("spark.wap.id" -> "job")(both(t => s"INSERT INTO $t VALUES (-2, 0, 'staged', NULL)"))
    assertEquals(check(s"SELECT s FROM $ours WHERE id < 0"), Nil)
    assertEquals(check(s"SELECT s FROM $ours.branch_audit WHERE id < 0"), Seq("('audited')"))
    sql(s"CALL lake.system.publish_changes('$ours', 'job')")
    assertEquals(check(s"SELECT s FROM $ours WHERE id < 0"), Seq("('staged')"))
    val elsewhere = s"${Env.hdfs.uri}/${unique("elsewhere")}"
    val moved = createNatively(Rows)("write.data.path" -> elsewhere)
    assert(
      dataFiles(moved).forall(_.location.startsWith(elsewhere)) && check(s"SELECT * FROM $moved").size == 300)
  }

  private def streamInto(table: String, writer: DataStreamWriter[Row]): Long = {
    val query = writer
      .option("checkpointLocation", s"${Env.hdfs.uri}/checkpoints/$table")
      .trigger(Trigger.AvailableNow)
      .toTable(table)
    query.awaitTermination()
    query.recentProgress.map(_.sink.numOutputRows).sum
  }

  test("a stream resumes from its checkpoint with the plugin on or off in between, each row once") {
    val source = createAs(Rows)()
    val twins = new Twins(createAs(s"$Rows WHERE false", "PARTITIONED BY (p)")())
    def drain(table: String): Long = streamInto(table, spark.readStream.table(source).writeStream)
    for ((isOn, round) <- Seq(true, false, true).zipWithIndex) {
      val rows = off(drain(twins.java))
      val tab = watch(withConf("spark.icekeel.enabled" -> isOn)(assertEquals(drain(twins.ours), rows)))
      assertEquals((tab.has("IcekeelWrite(route=direct"), tab.fallbacks), (isOn, Nil))
      assertSameTables(twins.ours, twins.java)
      assertEquals(check(s"SELECT * FROM ${twins.ours}"), check(s"SELECT * FROM $source"))
      byJava(s"INSERT INTO $source VALUES (${1000 + round}, 1, 'more', NULL)")
    }
  }

  test("a stream in complete mode") {
    val source = createAs(Rows)()
    val twins = new Twins(create("p bigint, count bigint")())
    def drain(table: String): Long =
      streamInto(
        table,
        spark.readStream.table(source).groupBy("p").count().writeStream.outputMode("complete"))
    assert(watch(drain(twins.ours)).has("IcekeelWrite"))
    off(drain(twins.java))
    assertSameTables(twins.ours, twins.java)
  }

  test("a continuous stream") {
    val table = create("value bigint")()
    val query = spark.readStream
      .format("rate")
      .option("numPartitions", 1)
      .option("rowsPerSecond", 20)
      .load()
      .select("value")
      .writeStream
      .option("checkpointLocation", s"file:${Env.scratch()}")
      .trigger(Trigger.Continuous(500))
      .toTable(table)
    try eventually("two epochs were not committed")(dataFiles(table).size > 1)
    finally query.stop()
    val values = check(s"SELECT count(*) - max(value), count(DISTINCT value) - max(value) FROM $table")
    assertEquals(values, Seq("(1, 1)"))
    assert(dataFiles(table).forall(file =>
      Data.footer(file.location).getFileMetaData.getCreatedBy.startsWith("Icekeel")))
  }
}
