package io.icekeel.exchange

import java.nio.file.Path
import java.util.concurrent.ThreadLocalRandom
import java.util.concurrent.atomic.AtomicInteger

import scala.util.{Try, Using}

import io.icekeel.dev.StockSpark.exported
import io.icekeel.support.{Data, Env, Jobs, SqlSuite}
import org.apache.spark.scheduler.{SparkListener, SparkListenerStageSubmitted, SparkListenerTaskEnd}
import org.apache.spark.sql.SparkSession

/**
 * Takes the library's directory and statements. It kills the executors once a task of each has rewritten its
 * files.
 */
object DisturbedRewrites {
  def main(args: Array[String]): Unit = Using.resource(SparkSession.builder().getOrCreate()) { spark =>
    val (context, rewriting) = (spark.sparkContext, new AtomicInteger(-1))
    spark.udf.register("by_chance", (_: Long) => ThreadLocalRandom.current.nextBoolean())
    for (statement <- args.tail) {
      val killer = new SparkListener {
        private var hasStruck = false

        override def onStageSubmitted(stage: SparkListenerStageSubmitted): Unit =
          if (stage.stageInfo.rddInfos.exists(_.name == "RewriteRDD")) rewriting.set(stage.stageInfo.stageId)

        override def onTaskEnd(task: SparkListenerTaskEnd): Unit =
          if (task.stageId == rewriting.get && !hasStruck) {
            hasStruck = true
            DisturbedJob.strike("kill", Path.of(args(0)), context)
          }
      }
      context.addSparkListener(killer)
      println(
        s"outcome: ${Try(spark.sql(statement)).fold(_.getMessage.linesIterator.next(), _ => "committed")}")
      context.removeSparkListener(killer)
    }
  }
}

/** The shuffle of a MERGE's changes is lost while its files are rewritten. */
class LostChangesSuite extends SqlSuite {
  test("a source that repeats is merged exactly, and one that does not commits nothing") {
    def target = createAs(
      "SELECT id, int(id % 40) AS p, md5(string(id)) AS s FROM range(0, 200000, 1, 2)",
      "PARTITIONED BY (p)")()
    val (steady, fickle, java, library) = (target, target, target, Env.scratch())
    def merge(table: String, filter: String): String =
      s"""MERGE INTO $table t USING (SELECT id, int(id % 39) AS p, 'new' AS s FROM range(0, 300000, 7, 4) WHERE $filter) n
         |ON t.id = n.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *""".stripMargin
    val settings = Map(
      "spark.master" -> "local-cluster[1,2,1024]",
      "spark.driver.extraClassPath" -> s"${Jobs.testClasses}:${exported("ICEKEEL_DEV_JAR")}",
      "spark.icekeel.library.directory" -> library.toString,
      "spark.sql.iceberg.advisory-partition-size" -> "1000000",
      "spark.shuffle.io.maxRetries" -> "0",
      "spark.speculation" -> "true"
    )
    val output = Jobs.outputOf(
      Jobs.submit(DisturbedRewrites, settings)(
        library.toString,
        merge(steady, "id > 0"),
        merge(fickle, "by_chance(id)")))
    val outcomes = output.linesIterator.filter(_.startsWith("outcome: ")).toSeq
    assertEquals(outcomes.head, "outcome: committed", output)
    assertMentions(outcomes.last, "has committed nothing", "other rows each time")

    def total(table: String) =
      off(rowsOf(sql(s"SELECT count(*), count(DISTINCT id), sum(hash(*)) FROM $table")))
    assertEquals(total(fickle), total(java))
    byJava(merge(java, "id > 0"))
    assertEquals(total(steady), total(java))
    // The executors that took the place of the first have no library.
    assertEquals(
      dataFiles(steady).map(file => Data.writerOf(file.location)).toSet,
      Set("Icekeel", "parquet-mr"))
  }
}
