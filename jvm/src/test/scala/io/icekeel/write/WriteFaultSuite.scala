package io.icekeel.write

import java.io.IOException
import java.util.concurrent.{CountDownLatch, FutureTask, TimeUnit}

import scala.concurrent.duration._
import scala.util.{Try, Using}

import io.icekeel.dev.HdfsCluster
import io.icekeel.support.{Env, TwinSuite}
import org.apache.hadoop.fs.Path
import org.apache.hadoop.hdfs.protocol.HdfsConstants.QUOTA_DONT_SET
import org.apache.hadoop.hdfs.server.datanode.fsdataset.impl.FsVolumeImpl
import org.apache.iceberg.{TableMetadata, TableOperations}
import org.apache.iceberg.catalog.TableIdentifier
import org.apache.iceberg.exceptions.CommitStateUnknownException
import org.apache.iceberg.hadoop.{HadoopCatalog, HadoopTableOperations}
import org.apache.iceberg.util.LockManagers
import org.apache.spark.{SparkContext, SparkEnv, TaskContext, TaskResultLost}

/** Runs `around` about each commit. */
class HookedCatalog extends HadoopCatalog {
  override protected def newTableOps(table: TableIdentifier): TableOperations = {
    val io = super.newTableOps(table).io
    new HadoopTableOperations(
      new Path(defaultWarehouseLocation(table)),
      io,
      getConf,
      LockManagers.defaultLockManager) {
      override def commit(base: TableMetadata, next: TableMetadata): Unit =
        HookedCatalog.around(() => super.commit(base, next))
    }
  }
}

object HookedCatalog {
  @volatile var around: (() => Unit) => Unit = commit => commit()

  def using[T](hook: (() => Unit) => Unit)(body: => T): T = {
    around = hook
    try body
    finally around = commit => commit()
  }
}

object LastTask {

  /**
   * Fails the calling task once its stage's other tasks have ended. Spark drops the result of one that ends
   * just as its job does, and that task's files then stay, with or without Icekeel.
   */
  def fail(): Nothing = {
    val (task, deadline) = (TaskContext.get(), 1.minute.fromNow)
    def ended =
      SparkContext.getOrCreate().statusTracker.getStageInfo(task.stageId()).fold(0)(_.numCompletedTasks)
    while (ended < task.numPartitions() - 1 && deadline.hasTimeLeft()) Thread.sleep(20)
    sys.error("stop")
  }
}

class WriteFaultSuite extends TwinSuite {
  private val Random = "SELECT id, unhex(sha2(string(id), 512)) AS b FROM range(0, 20000, 1, 2)"

  private def withHooks(body: String => Unit): Unit = {
    val name = unique("catalog")
    val settings = Env.catalog(
      name,
      "catalog-impl" -> classOf[HookedCatalog].getName,
      "warehouse" -> s"${Env.hdfs.uri}/warehouse")
    withConf(settings.toSeq: _*)(body(name))
  }

  private def assertRefused(table: String, cause: String): Unit = {
    val tab = watch(assertMentions(failureOf(sql(s"INSERT INTO $table $Random")).mkString, cause))
    assert(tab.has("IcekeelWrite"), tab.text)
    assertEquals(iceberg(table).currentSnapshot, null)
  }

  test("a failed or cancelled job leaves no file behind and the table unchanged") {
    val table = create("id bigint")("write.target-file-size-bytes" -> 1)
    writeNatively(s"INSERT INTO $table VALUES (-1)")
    val before = filesOnStorage(table)
    def assertUntouched(): Unit = {
      eventually(s"files were left: ${filesOnStorage(table)}")(filesOnStorage(table) == before)
      assertEquals(check(s"SELECT * FROM $table"), Seq("(-1)"))
    }
    // The first two of three tasks finish, and the last has sent files of its own when it fails.
    spark.udf.register("stop", (id: Long) => if (id == 119000) LastTask.fail() else id)
    failureOf(sql(s"INSERT INTO $table SELECT stop(id) FROM range(0, 120000, 1, 3)"))
    assertUntouched()
    val slow = "reflect('java.lang.Thread', 'sleep', if(id % 1000 = 0, 50L, 0L)) IS NOT NULL"
    for (interrupt <- Seq(true, false)) {
      cancel {
        spark.sparkContext.setLocalProperty("spark.job.interruptOnCancel", interrupt.toString)
        sql(s"INSERT INTO $table SELECT id FROM range(0, 10000000, 1, 2) WHERE $slow")
      }(filesOnStorage(table).size > 8)
      assertUntouched()
    }
  }

  test("a failed MERGE leaves neither data nor delete files") {
    val table = createAs("SELECT id, id AS n FROM range(0, 4000, 1, 4)", "PARTITIONED BY (bucket(4, id))")(
      "write.merge.mode" -> "merge-on-read",
      "write.merge.distribution-mode" -> "none")
    val before = filesOnStorage(table)
    val source = "SELECT id FROM range(0, 4000, 1, 1)"
    val merge =
      s"MERGE INTO $table t USING ($source) n ON t.id = n.id WHEN MATCHED THEN UPDATE SET n = stop(n.id)"
    spark.udf.register("stop", (id: Long) => if (TaskContext.getPartitionId() == 2) LastTask.fail() else id)
    withConf(
      "spark.sql.shuffle.partitions" -> 3,
      "spark.sql.adaptive.enabled" -> false,
      "spark.sql.autoBroadcastJoinThreshold" -> -1) {
      assert(watch(assertMentions(failureOf(sql(merge)).mkString, "stop")).has("IcekeelWrite"))
    }
    eventually(s"files were left: ${filesOnStorage(table)}")(filesOnStorage(table) == before)
  }

  test("of two attempts at a speculative task, the one that is overtaken deletes its files") {
    val table = create("id bigint")()
    // A local master never speculates, so a rival is played: it wins the first race, and is then lost.
    spark.udf.register(
      "rival",
      (id: Long) => {
        val (task, judge) = (TaskContext.get(), SparkEnv.get.outputCommitCoordinator)
        val rival = Seq(task.stageId(), task.stageAttemptNumber(), task.partitionId(), 99).map(Int.box)
        val (call, arguments) =
          if (task.attemptNumber() == 0) ("canCommit", rival) else ("taskCompleted", rival :+ TaskResultLost)
        judge.getClass.getMethods.find(_.getName == call).get.invoke(judge, arguments: _*)
        id + task.attemptNumber()
      }
    )
    val conf = spark.sessionState.conf
    conf.setConfString("spark.speculation", "true")
    try writeNatively(s"INSERT INTO $table SELECT rival(id) FROM range(0, 1, 1, 1)")
    finally conf.unsetConf("spark.speculation")
    assertEquals(check(s"SELECT * FROM $table"), Seq("(1)"))
    assertEquals(filesOnStorage(table).size, 1)
  }

  // Both tasks must fail: Spark drops the result of one that ends just as its job does, and its file stays.
  test("an exceeded quota, of space or of names") {
    for ((names, bytes, cause) <- Seq(
        (QUOTA_DONT_SET, 100000L, "DiskSpace quota"),
        (1L, QUOTA_DONT_SET, "NameSpace quota"))) {
      val table = create("id bigint, b binary")()
      val folder = new Path(iceberg(table).location, "data")
      Env.fs.mkdirs(folder)
      Env.hdfs.mini.getFileSystem.setQuota(folder, names, bytes)
      assertRefused(table, cause)
      eventually(s"files were left: ${filesOnStorage(table)}")(filesOnStorage(table).isEmpty)
    }
  }

  test("full disks") {
    Using.resource(HdfsCluster.start(Env.scratch(), dataNodes = 1)) { cluster =>
      Using.resource(cluster.mini.getDataNodes.get(0).getFSDataset.getFsVolumeReferences)(
        _.forEach(_.asInstanceOf[FsVolumeImpl].setCapacityForTesting(1000)))
      cluster.mini.triggerHeartbeats()
      assertRefused(
        create("id bigint, b binary")("write.data.path" -> s"${cluster.uri}/data"),
        "could only be written to 0")
      eventually("files were left")(!cluster.mini.getFileSystem.listFiles(new Path("/"), true).hasNext)
    }
  }

  test("no committed file is deleted when the commit's outcome is unknown") {
    withHooks { catalog =>
      val table = create("id bigint, b binary", catalog = catalog)("write.update.mode" -> "merge-on-read")
      val lostReply = new IOException("the reply was lost")
      for ((statement, error) <- Seq(
          s"INSERT INTO $table $Random" -> new CommitStateUnknownException(lostReply),
          s"UPDATE $table SET id = -id WHERE id < 10" -> new IllegalStateException(lostReply)
        ))
        HookedCatalog.using { commit => commit(); throw error } {
          assert(
            watch(assertMentions(failureOf(sql(statement)).mkString, "reply was lost")).has("IcekeelWrite"))
        }
      assertEquals(check(s"SELECT count(b), min(id) FROM $table"), Seq("(20000, -9)"))
    }
  }

  for (mode <- Seq("copy-on-write", "merge-on-read"))
    test(s"a compaction that races a $mode MERGE ends as it does without us") {
      withHooks { catalog =>
        def race(compactionIsOvertaken: Boolean): (Boolean, Seq[String], Int) = {
          val table = createAs("SELECT id, 0 AS n FROM range(0, 90, 1, 3)", catalog = catalog)(
            "write.merge.mode" -> mode)
          val statements = (
            s"CALL $catalog.system.rewrite_data_files(table => '$table', options => map('rewrite-all', 'true'))",
            s"MERGE INTO $table t USING (SELECT * FROM range(85, 95)) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET n = 1 " +
              "WHEN NOT MATCHED THEN INSERT (id, n) VALUES (s.id, 2)"
          )
          val (slow, quick) = if (compactionIsOvertaken) statements else statements.swap
          val (waiting, overtaken) = (new CountDownLatch(1), new CountDownLatch(1))
          val loser = new FutureTask(() => Try(sql(slow)).isSuccess)
          val holdFirst = (commit: () => Unit) => {
            if (waiting.getCount > 0) { waiting.countDown(); overtaken.await(1, TimeUnit.MINUTES) }
            commit()
          }
          val succeeded = HookedCatalog.using(holdFirst) {
            new Thread(loser).start()
            assert(waiting.await(1, TimeUnit.MINUTES))
            try sql(quick)
            finally overtaken.countDown()
            loser.get
          }
          (succeeded, rowsOf(spark.table(table)), filesOnStorage(table).size)
        }
        for (compactionIsOvertaken <- Seq(true, false)) {
          val expected = off(race(compactionIsOvertaken))
          val tab = watch(assertEquals(race(compactionIsOvertaken), expected))
          assert(tab.has("IcekeelWrite") && tab.fallbacks.isEmpty, tab.text)
        }
      }
    }
}
