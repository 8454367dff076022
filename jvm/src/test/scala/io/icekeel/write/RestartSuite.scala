package io.icekeel.write

import java.nio.file.Files

import scala.util.{Try, Using}

import io.icekeel.support.{Data, Env, Jobs, SqlSuite}
import org.apache.hadoop.fs.{Path => HadoopPath}
import org.apache.hadoop.hdfs.protocol.HdfsConstants.{QUOTA_DONT_SET, QUOTA_RESET}
import org.apache.iceberg.{PartitionSpec, StructLike}
import org.apache.iceberg.io.LocationProvider
import org.apache.spark.TaskContext
import org.apache.spark.sql.{DataFrame, SparkSession}
import org.apache.spark.sql.streaming.Trigger

/** Runs streams to their end. Each argument is one's kind, engine, table, folder and first task's id. */
object RunStreams {
  def main(streams: Array[String]): Unit = Using.resource(SparkSession.builder().getOrCreate()) { spark =>
    for (stream <- streams) {
      val Array(kind, engine, table, folder, firstTask) = stream.split(","): @unchecked
      // Task ids are in file names, so each stream gets the same ones in each run.
      val lastTask = spark.sparkContext.range(0, 1, 1, 1).map(_ => TaskContext.get().taskAttemptId()).first()
      spark.sparkContext.range(0, 1, 1, (firstTask.toLong - lastTask - 1).toInt).count()
      spark.conf.set("spark.icekeel.enabled", engine != "off")
      spark.conf.set("spark.icekeel.storage.route", if (engine == "bridge") "bridge" else "direct")
      val failure =
        Try(run(spark.readStream.schema("id bigint").json(s"$folder/rows"), kind, table, folder)).failed
      val cause = failure.map(Iterator.iterate(_)(_.getCause).takeWhile(_ != null).toSeq.last.toString)
      println(s"$table: ${cause.getOrElse("finished")}")
    }
  }

  private def run(rows: DataFrame, kind: String, table: String, folder: String): Unit = {
    val source = kind match {
      case "complete" => rows.groupBy("id").count().select("id")
      // The second task fails before it has a writer, since Iceberg's own would delete its file.
      case "failing" =>
        rows.mapPartitions(part => if (TaskContext.getPartitionId() == 1) sys.error("stop") else part)(
          rows.encoder)
      case _ => rows
    }
    val writer =
      source.writeStream.option("checkpointLocation", s"$folder/checkpoint").trigger(Trigger.AvailableNow)
    val merge = (batch: DataFrame, _: Long) => {
      batch.createOrReplaceTempView("batch")
      batch.sparkSession.sql(
        s"MERGE INTO $table t USING batch b ON t.id = b.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *")
      ()
    }
    (kind match {
      case "merge" => writer.foreachBatch(merge).start()
      case "complete" => writer.outputMode("complete").toTable(table)
      case _ => writer.toTable(table)
    }).awaitTermination()
  }
}

/** Gives every file one name. */
class FixedLocation(location: String, val properties: java.util.Map[String, String])
    extends LocationProvider {
  override def newDataLocation(name: String): String = s"$location/data/only.parquet"

  override def newDataLocation(spec: PartitionSpec, partition: StructLike, name: String): String =
    newDataLocation(name)
}

/**
 * Streams that fail between Iceberg's commit and their checkpoint's, and run that epoch again in a new JVM.
 */
class RestartSuite extends SqlSuite {
  private final class Stream(val kind: String, val first: String, val second: String, place: Int) {
    val table: String = create("id bigint")()
    private val folder: String = s"${Env.hdfs.uri}/${unique("stream")}"
    private val commits: HadoopPath = new HadoopPath(s"$folder/checkpoint/commits")

    for ((ids, file) <- Seq(Seq(1, 2), Seq(3)).zipWithIndex)
      Data.overwrite(
        iceberg(table),
        s"$folder/rows/$file",
        ids.map(id => s"""{"id": $id}\n""").mkString.getBytes)
    Env.fs.mkdirs(commits)
    limitCommits(1)

    def limitCommits(names: Long): Unit = Env.hdfs.mini.getFileSystem.setQuota(commits, names, QUOTA_DONT_SET)

    def argument(kind: String, engine: String): String = s"$kind,$engine,$table,$folder,${20 * place + 5}"

    def contents: Map[String, Seq[Byte]] =
      filesOnStorage(table).map(file => (file, Data.bytesOf(iceberg(table), file).toSeq)).toMap

    def assertHasItsRows(): Unit = assertEquals(check(s"SELECT * FROM $table"), Seq("(1)", "(2)", "(3)"))
  }

  private lazy val streams: Seq[Stream] = {
    val engines =
      Seq("direct", "bridge").flatMap(route => Seq((route, route), (route, "off"), ("off", route)))
    val all = Seq("no library", "failing").map((_, ("off", "direct"))) ++
      Seq("append", "complete", "merge").flatMap(kind => engines.map((kind, _)))
    all.zipWithIndex.map { case ((kind, (first, second)), place) => new Stream(kind, first, second, place) }
  }

  private val Settings = Map(
    "spark.sql.shuffle.partitions" -> "2",
    "spark.master" -> "local[1]",
    "spark.default.parallelism" -> "2")

  /** The files of each stream's first run. */
  private lazy val committed: Map[Stream, Map[String, Seq[Byte]]] = {
    val arguments =
      streams.map(stream => stream.argument(stream.kind.replace("failing", "append"), stream.first))
    val output = Jobs.outputOf(Jobs.submit(RunStreams, Settings)(arguments: _*))
    streams.map { stream =>
      assert(output.linesIterator.exists(_.matches(s"${stream.table}: .*NameSpace quota.*")), output)
      stream.limitCommits(QUOTA_RESET)
      assertEquals(dataFiles(stream.table).map(_.recordCount).sum, 3L)
      (stream, stream.contents)
    }.toMap
  }

  private def writersOf(files: Iterable[String]): Set[String] = files.map(Data.writerOf).toSet

  private def writerOf(engine: String): String = if (engine == "off") "parquet-mr" else "Icekeel"

  test("an epoch that runs again keeps the committed files, with the plugin on or off on either side") {
    val again = streams.filter(committed.contains).tail
    val output = Jobs.outputOf(
      Jobs.submit(RunStreams, Settings)(again.map(stream => stream.argument(stream.kind, stream.second)): _*))
    for (stream <- again) {
      val (old, fresh) = (committed(stream).keySet, stream.contents.keySet -- committed(stream).keySet)
      stream.assertHasItsRows()
      assertEquals(stream.contents -- fresh, committed(stream))
      assertEquals(writersOf(old), Set(writerOf(stream.first)))
      if (stream.kind == "failing") {
        assertMentions(output, s"${stream.table}: java.lang.RuntimeException: stop")
        assertEquals(fresh, Set.empty[String])
      } else {
        assertMentions(output, s"${stream.table}: finished")
        assertEquals(writersOf(fresh), Set(writerOf(stream.second)))
        // The partition, the task, the query and the epoch did repeat.
        def attempts(files: Set[String]) = files.map(_.replaceAll("(-[0-9a-f]{32})?-\\d+\\.parquet$", ""))
        if (stream.kind != "merge") assertEquals(attempts(fresh), attempts(old))
      }
    }
  }

  test("a failed epoch keeps the committed files that an executor without the library wrote again") {
    val (stream, files) = (streams.head, committed(streams.head))
    // Only the driver's working directory has this folder.
    val directory = Files.createDirectory(Env.scratch().resolve("unpacked")).getParent
    val settings =
      Settings ++ Map(
        "spark.master" -> "local-cluster[1,1,1024]",
        "spark.icekeel.library.directory" -> "unpacked")
    def written: Long =
      files.keys.map(file => Env.fs.getFileStatus(new HadoopPath(file)).getModificationTime).max
    val before = written
    val output =
      Jobs.outputOf(Jobs.submit(RunStreams, settings)(stream.argument("failing", "direct")), directory)
    assertMentions(output, s"${stream.table}: java.lang.RuntimeException: stop")
    stream.assertHasItsRows()
    assert(written > before, "no name was used again")
  }

  for (route <- Seq("direct", "bridge"))
    test(s"a write by the $route route does not delete a file that is in its way") {
      val table = create("id bigint")("write.location-provider.impl" -> classOf[FixedLocation].getName)
      withConf("spark.icekeel.storage.route" -> route) {
        sql(s"INSERT INTO $table VALUES (1)")
        val tab =
          watch(assertMentions(failureOf(sql(s"INSERT INTO $table VALUES (2)")).mkString, "only.parquet"))
        assert(tab.has(s"IcekeelWrite(route=$route"), tab.text)
      }
      assertEquals(check(s"SELECT * FROM $table"), Seq("(1)"))
    }
}
