package io.icekeel.memory

import java.lang.management.{BufferPoolMXBean, ManagementFactory}
import java.nio.file.{Files, Path}
import java.util.concurrent.{ConcurrentLinkedQueue, Executors, TimeUnit}

import scala.concurrent.duration._
import scala.jdk.CollectionConverters._
import scala.util.{Random, Try}
import scala.util.matching.Regex

import io.icekeel.dev.DeleteFiles
import io.icekeel.jni.Native
import io.icekeel.support.{Env, MemoryChecks}

/** One executor's long life. `make test-memory` runs it, with the heap touched up front. */
class SoakSuite extends MemoryChecks {
  override def munitTimeout: Duration = 3.hours

  override def mayUseNet: Boolean = true

  private val Statements: Int = sys.env.getOrElse("ICEKEEL_STATEMENTS", "2000").toInt
  private val Cap: Long = 192 * MiB
  private val Slots: Int = 4

  /** The constant of `docs/memory.md`. */
  private val BeyondCap: Long = 64 * MiB + Slots * 8 * MiB

  private val Mapping: Regex = "(?ms)^([0-9a-f]+)-.*?^Anonymous: +(\\d+)".r

  /** The resident bytes of the library's allocator, and all others that the JVM does not account for. */
  private def resident: (Long, Long) = {
    val mappings = Mapping.findAllMatchIn(Files.readString(Path.of("/proc/self/smaps"))).toSeq
    // mimalloc maps its memory between 2 and 32 TiB, where nothing else does.
    val (ours, others) =
      mappings.partition(mapping => (2 until 32).contains((BigInt(mapping.group(1), 16) >> 40).toInt))
    def bytes(mappings: Seq[Regex.Match]): Long = mappings.map(_.group(2).toLong << 10).sum
    val buffers =
      ManagementFactory.getPlatformMXBeans(classOf[BufferPoolMXBean]).asScala.map(_.getMemoryUsed).sum
    (
      bytes(ours),
      bytes(others) - buffers - ManagementFactory.getMemoryMXBean.getNonHeapMemoryUsage.getCommitted)
  }

  /** The most that the allocator held, and the most by which the process grew with that. */
  private def residentPeaksOf(body: => Any): (Long, Long) = {
    val (start, samples, sampler) =
      (resident._2, new ConcurrentLinkedQueue[(Long, Long)], Executors.newSingleThreadScheduledExecutor())
    sampler.scheduleWithFixedDelay(() => samples.add(resident): Unit, 0, 300, TimeUnit.MILLISECONDS)
    try body
    finally sampler.shutdownNow()
    (samples.asScala.map(_._1).max, samples.asScala.map { case (ours, others) => ours + others }.max - start)
  }

  test(
    "thousands of statements, cancels and failures leave nothing reserved, and the process does not grow") {
    Env.useSlots(Slots)
    val oneTaskEach = "read.split.open-file-cost" -> 128 * MiB
    val columns = (1 to 30).map(n => s"concat(lpad(string(id), 26, '-'), hash(id, $n)) AS c$n").mkString(", ")
    val wide = createAs(s"SELECT id, $columns FROM range(0, 100000, 1, $Slots)")(oneTaskEach)
    val narrow = createAs(
      s"SELECT id, id % 50 AS p, md5(string(id)) AS s, array(id) AS l FROM range(0, 40000, 1, $Slots)")(
      oneTaskEach,
      "write.delete.mode" -> "merge-on-read")
    byJava(s"DELETE FROM $narrow WHERE id % 9 = 0")
    iceberg(narrow).newRowDelta
      .addDeletes(DeleteFiles.equality(iceberg(narrow), Seq("id"), (0L until 40000L by 7).map(Seq(_))))
      .commit()
    val queries = Seq(
      s"SELECT sum(hash(*)) FROM $narrow",
      s"SELECT p, max(s), count(l) FROM $narrow WHERE id % 3 > 0 GROUP BY p",
      s"SELECT count(*), sum(n) FROM (SELECT count(*) AS n FROM $narrow GROUP BY s)",
      s"SELECT count(*) FROM (SELECT * FROM $wide LIMIT 5)",
      s"SELECT * FROM $wide WHERE id = 77777"
    )
    val answers = queries.map(query => (query, off(rowsOf(sql(query))))).toMap
    def copy(source: String, clauses: String = "", mode: String = "none"): Unit = {
      val table = unique("lake.db.t")
      try
        sql(
          s"CREATE TABLE $table USING iceberg $clauses TBLPROPERTIES ('write.distribution-mode'='$mode') AS $source")
      finally sql(s"DROP TABLE IF EXISTS $table")
    }
    def run(count: Int, random: Random): Unit = for (_ <- 1 to count) random.nextInt(100) match {
      case 0 => copy(s"TABLE $wide")
      case 1 =>
        val job = new Thread(() => Try(copy(s"TABLE $wide")): Unit)
        job.start()
        Thread.sleep(100L + random.nextInt(600))
        spark.sparkContext.cancelAllJobs()
        job.join()
      case 2 | 3 | 4 =>
        failureOf(copy(s"SELECT if(id = 25001, raise_error('stop'), id) AS id, s FROM $narrow"))
      case 5 | 6 | 7 =>
        copy(
          s"TABLE $narrow",
          "PARTITIONED BY (bucket(4, p))",
          Seq("none", "hash", "range")(random.nextInt(3)))
      case draw =>
        val query = queries(random.nextInt(queries.size))
        withConf(MemorySettings.RefusesOneIn -> (if (draw < 20) 30 else 0))(
          assertEquals(rowsOf(sql(query)), answers(query)))
    }

    // The JVM, HDFS and iceberg-java grow by themselves at first.
    off(run(Statements / 10, new Random(0)))
    val quarters = (1 to 4).map { quarter =>
      val (allocator, process) = capped(Cap)(residentPeaksOf(run(Statements / 4, new Random(quarter.toLong))))
      println(
        s"Quarter $quarter: the allocator held up to ${allocator / MiB} MiB, and the process grew by up to ${process / MiB} MiB. It has ${resident._2 / MiB} MiB elsewhere.")
      (allocator, process, resident._2)
    }
    val (allocator, process, elsewhere) = quarters.unzip3
    eventually(s"${Native.bytesReserved} bytes stay reserved")(Native.bytesReserved == 0)
    assert(allocator.min > Cap / 2, "the allocator's memory was not found")
    assert(process.max < Cap + BeyondCap, quarters)
    assert(allocator.last < allocator.init.max + 16 * MiB, quarters)
    // The JVM creeps by itself, with its threads' stacks and its compiler's memory.
    assert(elsewhere.last < elsewhere.head + 64 * MiB, quarters)
  }
}
