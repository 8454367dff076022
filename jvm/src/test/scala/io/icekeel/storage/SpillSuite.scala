package io.icekeel.storage

import java.nio.charset.StandardCharsets.ISO_8859_1
import java.nio.file.{Files, Path}

import scala.jdk.CollectionConverters._
import scala.util.{Try, Using}

import io.icekeel.spark.SparkInternals
import io.icekeel.support.SqlSuite
import org.apache.spark.SparkEnv

/** Looks at what a write has on local disk while it takes its last row. */
class SpillSuite extends SqlSuite {
  import SpillSuite._

  private def spilledBy(partitions: Int, rowGroupBytes: Int, isSorted: Boolean = false)(
      settings: (String, Any)*): Seq[String] = {
    val table = create("id bigint, s string, p bigint", "PARTITIONED BY (p)", "disk")(
      "write.distribution-mode" -> "none",
      "write.spark.fanout.enabled" -> !isSorted,
      "write.parquet.row-group-size-bytes" -> rowGroupBytes,
      "write.parquet.compression-codec" -> "uncompressed"
    )
    spark.udf.register("look", (id: Long) => { if (id == Rows - 1) seen = localFiles(); id })
    def query(id: String) =
      s"SELECT $id AS id, concat('$Marker', sha2(string(id), 512)) AS s, id % $partitions AS p FROM range(0, $Rows, 1, 1)"
    withConf(("spark.icekeel.memory.limit" -> "24m") +: settings: _*)(
      writeNatively(s"INSERT INTO $table ${query("look(id)")}"))
    assertEquals(
      check(s"SELECT sum(hash(*)) FROM $table"),
      rowsOf(sql(s"SELECT sum(hash(*)) FROM (${query("id")})")))
    assert(seen.map(_.length).sum > (4 << 20), "little was spilled")
    seen
  }

  /** Spark reads the setting when it starts, and the plugin in each task. */
  private def encrypted[T](body: => T): T = {
    val (conf, key) = (SparkEnv.get.conf, "spark.io.encryption.enabled")
    conf.set(key, "true")
    try body
    finally conf.remove(key)
  }

  for ((what, partitions, rowGroupBytes) <- Seq(
      ("the pages of an open row group", 1, 128 << 20),
      ("the finished row groups of an open file", 1, 1 << 20),
      ("the rows of partitions that have no open file", 400, 128 << 20)
    ))
    test(s"$what are in the clear only without Spark's I/O encryption") {
      assert(spilledBy(partitions, rowGroupBytes)().exists(_.contains(Marker)))
      assert(!encrypted(spilledBy(partitions, rowGroupBytes)()).exists(_.contains(Marker)))
    }

  test("the runs of a sort are in the clear only without Spark's I/O encryption") {
    def sorted = spilledBy(400, 128 << 20, isSorted = true)()
    assert(sorted.exists(_.contains(Marker)))
    assert(!encrypted(sorted).exists(_.contains(Marker)))
  }

  test("the rows that are kept for verification are encrypted too") {
    assert(!encrypted(spilledBy(1, 1 << 20)("spark.icekeel.verify.fraction" -> 1)).exists(_.contains(Marker)))
  }
}

object SpillSuite {
  private val Rows = 120000

  /** Other processes' files may lie in the same directory. */
  private val Marker = s"confidential${ProcessHandle.current.pid}"

  @volatile private var seen: Seq[String] = Nil

  private def entries(directory: String): Seq[Path] =
    Using.resource(Files.list(Path.of(directory)))(_.iterator.asScala.toList)

  /** Those that have a name, and those that are open and have none. */
  private def localFiles(): Seq[String] = {
    val directory = SparkInternals.localDirectory()
    val nameless = entries("/proc/self/fd").filter(link =>
      Try(Files.readSymbolicLink(link).toString).toOption.exists(target =>
        target.endsWith("(deleted)") && Path.of(target).getParent == Path.of(directory)))
    val named = entries(directory).filter(file =>
      file.getFileName.toString.startsWith("icekeel-") && Files.isRegularFile(file))
    (nameless ++ named).flatMap(file => Try(new String(Files.readAllBytes(file), ISO_8859_1)).toOption)
  }
}
