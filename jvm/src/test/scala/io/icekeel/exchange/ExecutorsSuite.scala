package io.icekeel.exchange

import java.nio.file.{Files, Path}
import java.util.Collections
import java.util.concurrent.CountDownLatch

import scala.util.Using

import io.icekeel.dev.SqlTab
import io.icekeel.dev.StockSpark.exported
import io.icekeel.support.{Data, Env, Jobs, SqlSuite}
import org.apache.spark.SparkContext
import org.apache.spark.network.TransportContext
import org.apache.spark.network.shuffle.ExternalBlockHandler
import org.apache.spark.network.util.{MapConfigProvider, TransportConf}
import org.apache.spark.scheduler.{SparkListener, SparkListenerStageCompleted}
import org.apache.spark.sql.SparkSession

/**
 * Takes an event, the library's directory and a statement. The event strikes once the statement's first
 * shuffle is written.
 */
object DisturbedJob {
  def main(args: Array[String]): Unit = Using.resource(SparkSession.builder().getOrCreate()) { spark =>
    val context = spark.sparkContext
    val struck = new CountDownLatch(1)
    context.addSparkListener(new SparkListener {
      override def onStageCompleted(stage: SparkListenerStageCompleted): Unit =
        if (stage.stageInfo.taskMetrics.shuffleWriteMetrics.bytesWritten > 0 && struck.getCount > 0) {
          strike(args(0), Path.of(args(1)), context)
          struck.countDown()
        }
    })
    val tab = SqlTab.during(spark)(spark.sql(args(2)))._2
    println(s"${tab.text}\nstruck=${struck.getCount == 0} shuffled=${tab.metric("shuffle records written")}")
  }

  def strike(event: String, library: Path, context: SparkContext): Unit = {
    val backend = context.getClass.getMethod("schedulerBackend").invoke(context)
    def call(name: String, arguments: Any*): AnyRef =
      backend.getClass.getMethods
        .find(method => method.getName == name && method.getParameterCount == arguments.size)
        .get
        .invoke(backend, arguments.map(_.asInstanceOf[AnyRef]): _*)
    val executors = call("getExecutorIds").asInstanceOf[Seq[String]]
    event match {
      case "kill" =>
        // Those that take their place find nowhere to unpack the library.
        Files.deleteIfExists(library)
        call("killExecutors", executors, false, false, true)
      case "decommission" =>
        val reason = Class
          .forName("org.apache.spark.scheduler.ExecutorDecommissionInfo")
          .getConstructors
          .head
          .newInstance("test", None)
        call("decommissionExecutor", executors.head, reason, false, false)
      case _ =>
    }
  }
}

/** A shuffle between executors in JVMs of their own. */
class ExecutorsSuite extends SqlSuite {
  private val Rows = 200000

  private lazy val source = createAs(
    s"SELECT id, int(id % 12) AS k, md5(string(id)) AS text, array(id, NULL) AS list FROM range(0, $Rows, 1, 4)")(
    "read.split.target-size" -> 1000000)

  /** Returns the writers of the new table's files, and the job's output. */
  private def insert(event: String, settings: (String, Any)*): (Set[String], String) =
    insertFrom(s"SELECT * FROM $source", event, settings: _*)

  /** `query` gives the rows of `source`. */
  private def insertFrom(query: String, event: String, settings: (String, Any)*): (Set[String], String) = {
    val table = createAs(s"SELECT * FROM $source LIMIT 0", "PARTITIONED BY (k)")()
    byJava(s"ALTER TABLE $table WRITE ORDERED BY text")
    val library = Env.scratch()
    val all = Map[String, Any](
      "spark.master" -> "local-cluster[1,2,1024]",
      "spark.driver.extraClassPath" -> s"${Jobs.testClasses}:${exported("ICEKEEL_DEV_JAR")}",
      "spark.icekeel.library.directory" -> library,
      "spark.icekeel.verify.fraction" -> 0.5,
      "spark.sql.shuffle.partitions" -> 6,
      "spark.sql.adaptive.coalescePartitions.enabled" -> false,
      "spark.shuffle.io.maxRetries" -> 0
    ) ++ settings
    val job = Jobs.submit(DisturbedJob, all.map { case (key, value) => (key, value.toString) })(
      event,
      library.toString,
      s"INSERT INTO $table $query")
    val output = Jobs.outputOf(job)
    assertMentions(output, "IcekeelExchange", "IcekeelSort", "struck=true")
    def total(name: String) = off(
      rowsOf(sql(s"SELECT count(*), count(DISTINCT id), sum(hash(*)) FROM $name")))
    assertEquals(total(table), total(source))
    (dataFiles(table).map(file => Data.writerOf(file.location)).toSet, output)
  }

  test(
    "with the shuffle service, encryption and no executor at the start, one without the library reads the frames") {
    val transport = new TransportConf("shuffle", MapConfigProvider.EMPTY)
    val service = new TransportContext(transport, new ExternalBlockHandler(transport, null))
    val (writers, output) =
      Using.resources(service, service.createServer("127.0.0.1", 0, Collections.emptyList()))((_, server) =>
        insert(
          "kill",
          "spark.shuffle.service.enabled" -> true,
          "spark.shuffle.service.port" -> server.getPort,
          "spark.io.encryption.enabled" -> true,
          "spark.io.compression.codec" -> "zstd",
          "spark.dynamicAllocation.enabled" -> true,
          "spark.dynamicAllocation.initialExecutors" -> 0
        ))
    assert(writers("parquet-mr"), writers)
    // So no map task ran again.
    assertMentions(output, s"shuffled=$Rows\n")
  }

  test("a killed executor's frames are sent again, as rows, by one without the library") {
    val (writers, output) = insert("kill", "spark.shuffle.compress" -> false)
    assert(writers("parquet-mr") && !output.contains(s"shuffled=$Rows\n"), output)
  }

  test("joins and their filters run on executors with the library, and on those that replace them without") {
    val parts =
      Seq("k < 1", "k >= 1").map(filter => s"""SELECT /*+ MERGE(b), BROADCAST(c) */ a.id, c.k, b.text, a.list
         |FROM (SELECT * FROM $source WHERE $filter OR k > 99) a JOIN (SELECT * FROM $source WHERE $filter) b ON a.id = b.id
         |JOIN (SELECT int(id) AS k FROM range(20)) c ON a.k = c.k""".stripMargin)
    for ((event, writer) <- Seq("none" -> "Icekeel", "kill" -> "parquet-mr")) {
      val (writers, output) = insertFrom(parts.mkString(" UNION ALL "), event)
      assertMentions(output, "Inner, shuffled", "Inner, broadcast", "IcekeelRuntimeFilter")
      assert(writers(writer), writers)
    }
  }

  test("a decommissioned executor hands its frames on") {
    val (writers, _) = insert(
      "decommission",
      "spark.master" -> "local-cluster[2,1,1024]",
      "spark.decommission.enabled" -> true,
      "spark.storage.decommission.enabled" -> true,
      "spark.storage.decommission.shuffleBlocks.enabled" -> true
    )
    assertEquals(writers, Set("Icekeel"))
  }
}
