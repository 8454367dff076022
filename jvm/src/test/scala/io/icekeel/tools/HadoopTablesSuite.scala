package io.icekeel.tools

import scala.jdk.CollectionConverters._
import scala.util.Using

import io.icekeel.dev.HdfsCluster
import io.icekeel.support.{Data, Env, FaultyCluster, Programs, SqlSuite, TcpProxy}
import org.apache.hadoop.fs.Path

/** The Rust catalog and the Python package against Java's `HadoopCatalog`, on one cluster. */
class HadoopTablesSuite extends SqlSuite {
  private lazy val programs = new Programs(Env.hdfs.clientSettings + ("fs.defaultFS" -> Env.hdfs.uri))

  private def warehouse = s"${Env.hdfs.uri}/warehouse"

  private def ledger(table: String, steps: Any*) =
    programs.ledger(table.stripPrefix("lake."), warehouse, steps: _*)

  private def python(table: String, script: String) =
    programs.python(warehouse, s"table = catalog.load_table('${table.stripPrefix("lake.")}')\n$script")

  private def ids(table: String): Seq[Long] =
    off(sql(s"SELECT id FROM $table").collect()).map(_.getLong(0)).toSeq.sorted

  private def behindProxy[T](body: (TcpProxy, String) => T): T =
    Using.resource(new TcpProxy(() => Env.Port, "ClientProtocol"))(proxy =>
      body(proxy, s"hdfs.name-node=localhost:${proxy.port}"))

  test("Rust and Java each read, evolve and commit to the other's tables") {
    val (ours, theirs) =
      (unique("lake.db.rust"), create("id bigint")("write.metadata.compression-codec" -> "gzip"))
    ledger(ours, "create").lines
    for (table <- Seq(ours, theirs)) {
      ledger(table, 1, "+note", 2).lines
      byJava(s"ALTER TABLE $table ADD COLUMN more int", s"INSERT INTO $table VALUES (10, 'java', 1)")
      assertEquals(ledger(table, 100, "sum").lines.last, "done sum 113")
      assertEquals(
        check(s"SELECT * FROM $table"),
        Seq("(1, null, null)", "(10, 'java', 1)", "(100, null, null)", "(2, null, null)"))
    }
    val latest = Env.fs.getFileStatus(new Path(iceberg(theirs).location, "metadata/v7.gz.metadata.json"))
    assertEquals((latest.getPermission.toString, latest.getReplication.toInt), ("rw-r--r--", 2))
  }

  test("Python and Java each read, evolve and commit to the other's tables") {
    val (ours, theirs) = (unique("db.py"), create("id bigint, `1.st` string", "PARTITIONED BY (`1.st`)")())
    programs
      .python(
        warehouse,
        s"catalog.create_table('$ours', pa.schema([('id', pa.int64()), ('1.st', pa.string())]))")
      .lines
    for (table <- Seq(s"lake.$ours", theirs)) {
      byJava(
        s"INSERT INTO $table VALUES (1, 'a/b #1'), (2, 'c')",
        s"ALTER TABLE $table RENAME COLUMN id TO n")
      val script =
        """from pyiceberg.types import DoubleType
          |table.append(pa.table({'n': [3], '1.st': ['c']}))
          |table.update_schema().add_column('score', DoubleType()).commit()
          |table.overwrite(pa.table({'n': [4], '1.st': ['d'], 'score': [0.5]}), overwrite_filter='n = 2')
          |print(sorted(table.scan().to_arrow()['n'].to_pylist()))"""
      assertEquals(python(table, script).lines, Seq("[1, 3, 4]"))
      assertEquals(
        check(s"SELECT * FROM $table"),
        Seq("(1, 'a/b #1', null)", "(3, 'c', null)", "(4, 'd', 0.5)"))
    }
  }

  test("Java, Rust and Python append at once, and every acknowledged commit is present") {
    val table = create("id bigint")(
      "commit.retry.num-retries" -> 100,
      "commit.retry.min-wait-ms" -> 5,
      "commit.retry.max-wait-ms" -> 100,
      "write.metadata.delete-after-commit.enabled" -> true,
      "write.metadata.previous-versions-max" -> 20
    )
    val (shared, byPython) =
      (iceberg(table), python(table, "for n in range(200, 210): table.append(pa.table({'id': [n]}))"))
    eventually("Python did not start")(iceberg(table).currentSnapshot != null || !byPython.process.isAlive)
    val byRust = ledger(table, 100 until 120: _*)
    for (n <- 0L until 15L) shared.newFastAppend.appendFile(Data.dataFile(shared, Seq(Seq(n)))).commit()
    assertEquals((byRust.lines, byPython.lines), ((100 until 120).map(n => s"done $n"), Nil))
    assertEquals(ids(table), (0L until 15L) ++ (100L until 120L) ++ (200L until 210L))
    assertEquals(Env.fs.globStatus(new Path(shared.location, "metadata/v*.metadata.json")).length, 21)
  }

  test("a file whose block the DataNodes report late is not taken for empty") {
    val table = create("id bigint")()
    val appending = Env.withoutBlockReports {
      val started = python(table, "table.append(pa.table({'id': [1]}))")
      eventually("Python wrote nothing")(filesOnStorage(table).nonEmpty || !started.process.isAlive)
      Thread.sleep(1000)
      started
    }
    assertEquals((appending.lines, ids(table)), (Nil, Seq(1L)))
  }

  test("a file whose last block the DataNodes report late has its whole length, or none") {
    val (file, blockBytes) = (s"$warehouse/${unique("file")}", 1 << 16)
    val script = s"print(len(icekeel.HadoopFileIO({'io.timeout-ms': '2000'}).new_input('$file')))"
    val output = Env.fs.create(new Path(file), false, 4096, 2.toShort, blockBytes.toLong)
    output.write(new Array[Byte](blockBytes + 10))
    output.hflush()
    Env.withoutBlockReports {
      output.close()
      assertMentions(programs.python(warehouse, script).failure, file, "last block", "io.timeout-ms")
    }
    assertEquals(programs.python(warehouse, script).lines, Seq(s"${blockBytes + 10}"))
  }

  test("a process killed at each step of a commit leaves a table that both open") {
    val table = create("id bigint")()
    val steps = behindProxy { (proxy, route) =>
      ledger(table, route, "+whole").lines
      proxy.requests.get
    }
    val columns = (1 to steps).map { step =>
      behindProxy { (proxy, route) =>
        proxy.holdFrom = step
        val doomed = ledger(table, route, s"+c$step")
        eventually(s"step $step never came")(proxy.requests.get >= step || !doomed.process.isAlive)
        doomed.process.destroyForcibly().waitFor()
      }
      val seen = iceberg(table).schema.columns.asScala.toSeq.map(_.name)
      assertEquals(
        programs.cli("sql", "--format=csv", s"select * from '${iceberg(table).location}'").lines,
        Seq(seen.mkString(",")))
      seen.contains(s"c$step")
    }
    assertEquals(columns.distinct, Seq(false, true))
    ledger(table, 1).lines
    byJava(s"INSERT INTO $table VALUES (2${", NULL" * (iceberg(table).schema.columns.size - 1)})")
    assertEquals(ids(table), Seq(1L, 2L))
  }

  test("a rename whose reply is lost is found to have happened, and one never answered is unknown") {
    val table = create("id bigint")()
    behindProxy { (proxy, route) =>
      proxy.loseReplyTo("rename2")
      assertEquals((ledger(table, route, 1).lines, proxy.lostReplies.get), (Seq("done 1"), 1))
    }
    behindProxy { (proxy, route) =>
      proxy.loseReplyTo("rename2")
      proxy.holdsAfterLoss = true
      assertEquals(ledger(table, route, "io.timeout-ms=1500", 2).lines, Seq("unknown 2"))
    }
    assertEquals(ids(table), Seq(1L, 2L))
  }

  test("a nameservice fails over, and the doctor names each NameNode's role") {
    Using.resource(new FaultyCluster) { cluster =>
      val (tools, root) = (new Programs(cluster.clientSettings), s"${cluster.uri}/warehouse")
      def report =
        tools.cli("doctor", "--warehouse", root, "-p", "hdfs.user=ann", "db.t").lines.mkString("\n")
      val addresses = cluster.proxies.map(proxy => s"localhost:${proxy.port}")
      tools.ledger("db.t", root, "create", 1).lines
      assertMentions(report, s"${addresses(0)}: standby", s"${addresses(1)}: active")
      cluster.killNameNode()
      assertEquals(tools.ledger("db.t", root, 2, "sum").lines.last, "done sum 3")
      assertMentions(
        report,
        "ann, by simple authentication",
        "a row was read",
        s"${addresses(0)}: active",
        addresses(1))
    }
  }

  test("the doctor tells an observer from a standby") {
    val settings = Map("dfs.namenode.state.context.enabled" -> "true")
    Using.resource(HdfsCluster.startHighlyAvailable(Env.scratch(), "observed", serverSettings = settings)) {
      cluster =>
        cluster.mini.transitionToObserver(0)
        val report =
          new Programs(cluster.clientSettings).cli("doctor", "--warehouse", s"${cluster.uri}/").lines
        assertMentions(
          report.mkString("\n"),
          s":${cluster.mini.getNameNodePort(0)}: observer",
          s":${cluster.mini.getNameNodePort(1)}: active")
    }
  }

  test("an erasure-coded directory is refused until the user vouches for its code") {
    Using.resource(HdfsCluster.start(Env.scratch(), dataNodes = 5)) { cluster =>
      val (fs, root) = (cluster.mini.getFileSystem, s"${cluster.uri}/coded")
      fs.enableErasureCodingPolicy("RS-3-2-1024k")
      fs.mkdirs(new Path(root))
      fs.setErasureCodingPolicy(new Path(root), "RS-3-2-1024k")
      assertMentions(programs.ledger("db.t", root, "create").failure, "hdfs.reed-solomon")
      assertEquals(
        programs.ledger("db.t", root, "hdfs.reed-solomon=true", "create", 5, "sum").lines.last,
        "done sum 5")
    }
  }
}
