package io.icekeel.rollout

import io.icekeel.dev.SqlTab
import io.icekeel.support.{Data, Env}
import org.apache.spark.sql.streaming.Trigger

class DryRunSuite extends ReportChecks {
  private val Step =
    "Icekeel(Filter|Project|Aggregate|FinalAggregate|Exchange|Sort|Join|TopN|Rewrite|Scan|Write)\\b".r
  private val Kept = "IcekeelKept\\[[^]]*]".r

  private lazy val source = createAs("SELECT id, int(id % 3) AS k, string(id) AS s FROM range(0, 500, 1, 2)")(
    "read.split.target-size" -> (4 << 20))

  private def dry(body: => Any): SqlTab = {
    val tab = withConf("spark.icekeel.explainOnly" -> true, "spark.icekeel.strict" -> true)(watch(body))
    assert(!tab.nodes.exists(_.startsWith("Icekeel")) && tab.bytesDirect + tab.bytesBridged == 0, tab.text)
    tab
  }

  private def stepsIn(tab: SqlTab): Set[String] = Step.findAllIn(tab.text).toSet

  test("everything runs on Java, and the report counts what would have been native") {
    val (copy, avro) =
      (create("k int, total bigint")(), createAs("SELECT 1 AS id")("write.format.default" -> "avro"))
    val totals = s"SELECT k, sum(id) FROM $source GROUP BY k"
    val counts = reported {
      assertMentions(
        dry(sql(s"INSERT INTO $copy $totals")).text,
        "IcekeelExplainOnly[IcekeelScan(route=direct",
        "IcekeelExplainOnly[IcekeelWrite(route=direct")
      dry(assertFallback("file-format")(sql(s"SELECT * FROM $avro").collect()))
    }
    assertEquals(
      counts,
      Map("would have been native" -> ((1, 1)), "fell back" -> ((1, 0)), s"file-format, $avro" -> ((1, 0))))
    assert(dataFiles(copy).forall(file => Data.writerOf(file.location) == "parquet-mr"))
    assertEquals(check(s"SELECT * FROM $copy"), check(totals))
  }

  for (isAdaptive <- Seq(true, false))
    test(
      s"it shows the steps and the reasons of the real run, ${if (isAdaptive) "with" else "without"} AQE") {
      val sorted = create("id bigint, k int, s string", "PARTITIONED BY (k)")()
      byJava(s"ALTER TABLE $sorted WRITE ORDERED BY s")
      val statements = Seq(
        s"SELECT k, sum(id) FROM $source WHERE s LIKE '1%' GROUP BY k" -> "FinalAggregate",
        s"SELECT k, collect_set(k) FROM $source WHERE id % 7 = 0 GROUP BY k" -> "Kept[aggregate: ",
        s"SELECT * FROM $source ORDER BY id DESC LIMIT 3" -> "TopN",
        s"SELECT /*+ MERGE(a) */ a.k, count(*) FROM $source a JOIN $source b ON a.id = b.k GROUP BY 1" -> "Join",
        s"INSERT INTO $sorted SELECT id + 1, k, upper(s) FROM $source" -> "Sort",
        s"INSERT INTO $sorted SELECT id, 1, 'x' FROM range(0, 9, 1, 2)" -> "Exchange"
      )
      withConf("spark.sql.adaptive.enabled" -> isAdaptive) {
        for ((statement, expected) <- statements) {
          var rows = Seq.empty[String]
          val shown = dry { rows = rowsOf(sql(statement)) }
          val real = watch(assertEquals(rowsOf(sql(statement)), rows))
          assertMentions(shown.text, "Icekeel" + expected)
          assertEquals(stepsIn(shown), stepsIn(real), statement)
          if (expected.startsWith("Kept"))
            assertEquals(Kept.findAllIn(shown.text).toSet, Kept.findAllIn(real.text).toSet)
        }
      }
    }

  test("it shows whether a copy-on-write statement would be rewritten") {
    val table = createAs(s"TABLE $source")()
    val expected =
      if (spark.version >= "3.5") " IcekeelRewrite]" else "IcekeelKept[rewrite: it needs Spark 3.5"
    assertMentions(dry(sql(s"UPDATE $table SET s = 'x' WHERE id % 2 = 0")).text, expected)
    assert(dataFiles(table).forall(file => Data.writerOf(file.location) == "parquet-mr"))
    assertEquals(check(s"SELECT * FROM $table WHERE s = 'x'").size, 250)
  }

  test("it shows a stream's filter") {
    val copy = create("id bigint, k int, s string")()
    val stream = spark.readStream.table(source).where("id % 5 = 0").writeStream.trigger(Trigger.AvailableNow)
    val checkpoint = s"${Env.hdfs.uri}/checkpoints/${unique("c")}"
    val tab = dry(stream.option("checkpointLocation", checkpoint).toTable(copy).awaitTermination())
    assertEquals(stepsIn(tab), Set("IcekeelScan", "IcekeelFilter", "IcekeelWrite"))
    assertEquals(check(s"SELECT * FROM $copy").size, 100)
  }
}
