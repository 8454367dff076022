package io.icekeel.rollout

import io.icekeel.Settings
import io.icekeel.support.{Data, Logs, SqlSuite}

class SettingKeysSuite extends SqlSuite {
  private def writer(): String = {
    val table = unique("lake.db.t")
    sql(s"CREATE TABLE $table USING iceberg AS SELECT 1 AS id")
    assertEquals(rowsOf(sql(s"TABLE $table")), Seq("(1)"))
    Data.writerOf(dataFiles(table).head.location)
  }

  test("a key in another letter case is the real one, and the last to be set or reset counts") {
    val steps = Seq(
      "SET spark.icekeel.explainonly=true" -> "parquet-mr",
      "SET spark.icekeel.explainOnly=false" -> "Icekeel",
      "SET spark.icekeel.explainonly=true" -> "parquet-mr",
      "RESET spark.icekeel.explainOnly" -> "Icekeel",
      "SET SPARK.ICEKEEL.WRITE.ENABLED=false" -> "parquet-mr",
      "RESET SPARK.ICEKEEL.WRITE.ENABLED" -> "Icekeel"
    )
    for ((statement, expected) <- steps) {
      sql(statement)
      assertEquals(writer(), expected, statement)
    }
    assertEquals(spark.conf.getAll.keys.filter(_.matches("(?i).*icekeel.(explain|write).*")).toList, Nil)
  }

  test("an unknown key draws one warning, which names the nearest and not the value") {
    val log = Logs.during(withConf("spark.icekeel.explain.only" -> "hunter2")(Seq.fill(2)(writer())))
    assertEquals(
      log.filter(_.contains("spark.icekeel")),
      Seq(
        "Icekeel has no setting spark.icekeel.explain.only and ignores it. The nearest is spark.icekeel.explainOnly.")
    )
  }

  test("SET shows the defaults") {
    assertEquals(rowsOf(sql("SET spark.icekeel.enabled")), Seq("('spark.icekeel.enabled', 'true')"))
    val shown = sql("SET -v").collect().filter(_.getString(0).startsWith(Settings.Prefix))
    assertEquals(
      shown.map(row => (row.getString(0), row.getString(1))).toMap,
      Settings.all.map(setting => (setting.key, setting.default)).toMap)
    assert(shown.forall(row => row.getString(2).nonEmpty && !row.getString(2).contains("](")))
  }
}
