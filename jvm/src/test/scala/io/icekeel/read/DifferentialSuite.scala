package io.icekeel.read

import scala.util.{Random, Try}

import io.icekeel.dev.SqlTab
import io.icekeel.support.{RandomTable, SqlSuite}
import org.apache.spark.sql.DataFrame

/** Random tables, changes and queries, with the plugin on and off. Each test is named for its seed. */
class DifferentialSuite extends SqlSuite {
  for (seed <- seeds) test(s"seed $seed")(new Scenario(new Random(seed * 7919L)).run())

  private final class Scenario(random: Random) extends RandomTable(this, random) {
    import data.pick

    /** Returns whether iceberg-java could answer too. */
    private def query(): Boolean = {
      val extras = Seq("_pos", "_file", "_spec_id") ++ comparable.map(_._1)
      val selected =
        if (random.nextBoolean()) Seq("*")
        else random.shuffle(schema.fieldNames.toSeq ++ extras).take(1 + random.nextInt(4))
      val (condition, splitSize) = (if (random.nextBoolean()) "true" else filter(2), pick(2000, 100000000))
      history += s"SELECT ${selected.mkString(", ")} WHERE $condition, split at $splitSize"
      def frame: DataFrame = spark.read
        .option("split-size", splitSize)
        .option("file-open-cost", 0)
        .table(table)
        .where(condition)
        .selectExpr(selected: _*)
      val limits = Seq(
        "spark.icekeel.scan.batchRows" -> pick(5, 4096),
        "spark.icekeel.scan.batchBytes" -> pick("2k", "32m"))
      val (rows, tab) = SqlTab.during(spark)(withConf(limits: _*)(rowsOf(frame)))
      // The optimiser drops a scan whose filter cannot hold.
      if (tab.has("BatchScan ")) assertNativeScans(tab)
      val expected = Try(off(rowsOf(frame)))
      expected.fold(
        error => println(s"iceberg-java failed: ${error.toString.take(300)}"),
        assertEquals(rows, _))
      expected.isSuccess
    }

    def run(): Unit = explained {
      insert()
      val compared = Seq.fill(4) {
        for (_ <- 1 to 3) change()
        Seq(query(), query())
      }
      assert(compared.flatten.contains(true), "iceberg-java answered no query")
    }
  }
}
