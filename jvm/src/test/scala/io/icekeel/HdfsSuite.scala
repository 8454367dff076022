package io.icekeel

import java.net.{InetAddress, ServerSocket}

import scala.jdk.CollectionConverters._
import scala.util.Using

import io.icekeel.dev.HdfsCluster
import io.icekeel.support.{Env, SqlSuite}
import org.apache.hadoop.fs.Path

class HdfsSuite extends SqlSuite {
  private val Random = "SELECT id, unhex(sha2(string(id), 512)) AS b FROM range(0, 20000, 1, 1)"

  private def asCatalogProperties(settings: Map[String, String]): Seq[(String, String)] =
    settings.toSeq.map { case (key, value) => (s"hadoop.$key", value) }

  private def roundTrip(catalog: String): String = {
    val table = create("id bigint, b binary", catalog = catalog)()
    writeNatively(s"INSERT INTO $table $Random")
    assertEquals(
      check(s"SELECT sum(hash(*)) FROM $table"),
      rowsOf(sql(s"SELECT sum(hash(*)) FROM ($Random)")))
    table
  }

  /** Runs `body` with the address of a NameNode that is frozen with its socket open. */
  private def withFrozenNameNode(body: String => Unit): Unit =
    Using.resource(new ServerSocket(0, 100, InetAddress.getLoopbackAddress))(socket =>
      body(s"localhost:${socket.getLocalPort}"))

  test("files take the catalog's replication, block size and umask") {
    val settings =
      Map("dfs.replication" -> "1", "dfs.blocksize" -> "256k", "fs.permissions.umask-mode" -> "027")
    withCatalog(s"${Env.hdfs.uri}/warehouse", asCatalogProperties(settings): _*) { catalog =>
      def attributes(table: String) = {
        val status = Env.fs.getFileStatus(new Path(dataFiles(table).head.location))
        (status.getReplication.toInt, status.getBlockSize, status.getPermission.toString)
      }
      assertEquals(attributes(roundTrip(catalog)), (1, 256L << 10, "rw-r-----"))
      assertEquals(attributes(roundTrip("lake")), (2, 128L << 20, "rw-r--r--"))
    }
  }

  test("hdfs.user owns the files, and is refused what HDFS refuses it") {
    val table = create("id int")()
    val location = new Path(iceberg(table).location)
    withCatalog(s"${Env.hdfs.uri}/warehouse", "hdfs.user" -> "etl") { catalog =>
      val insert = s"INSERT INTO ${table.replace("lake", catalog)} VALUES (1)"
      assertMentions(failureOf(sql(insert)).last.getMessage, "Permission denied: user=etl", location.toString)
      Env.fs.setOwner(location, "etl", null)
      writeNatively(insert)
    }
    assertEquals(Env.fs.getFileStatus(new Path(dataFiles(table).head.location)).getOwner, "etl")
  }

  test("an HA nameservice, through a failover, and joined with another cluster") {
    Using.resource(HdfsCluster.startHighlyAvailable(Env.scratch(), "Prod")) { cluster =>
      val prefixed =
        cluster.clientSettings.transform((key, value) => if (key.endsWith("nn1")) s"hdfs://$value" else value)
      val warehouse = s"${cluster.uri}/warehouse"
      withCatalog(warehouse, asCatalogProperties(cluster.clientSettings): _*) { catalog =>
        val table = roundTrip(catalog)
        assert(dataFiles(table).head.location.startsWith("hdfs://Prod/"))
        cluster.mini.transitionToStandby(1)
        cluster.mini.transitionToActive(0)
        roundTrip(catalog)
        assertEquals(
          check(s"SELECT count(*) FROM $table JOIN ${roundTrip("lake")} USING (id, b)"),
          Seq("(20000)"))

        // Java's client is cached by now, so only ours sees these settings.
        cluster.mini.transitionToStandby(0)
        cluster.mini.transitionToActive(1)
        withCatalog(warehouse, asCatalogProperties(prefixed): _*)(other =>
          check(s"SELECT max(b) FROM ${table.replace(catalog, other)}"))
        for (missing <- Seq("dfs.namenode.rpc-address.Prod.nn0", "dfs.ha.namenodes.Prod"))
          withCatalog(warehouse, asCatalogProperties(cluster.clientSettings - missing): _*) { other =>
            assertMentions(
              checkDeclined("hdfs-config")(s"SELECT max(b) FROM ${table.replace(catalog, other)}"),
              missing)
          }
      }
    }
  }

  test("hdfs.name-node wins for the warehouse's authority, and only there") {
    val table = roundTrip("lake")
    val elsewhere =
      createAs("SELECT 1 AS id")("write.data.path" -> s"hdfs://127.0.0.1:20500/${unique("other")}")
    withFrozenNameNode { frozen =>
      withCatalog(s"${Env.hdfs.uri}/warehouse", "hdfs.name-node" -> frozen) { catalog =>
        withConf("spark.icekeel.io.timeout" -> "200ms") {
          val failure = failureOf(spark.table(table.replace("lake", catalog)).collect()).last
          assertMentions(failure.getMessage, dataFiles(table).head.location, "did not answer within 200ms")
        }
        check(s"SELECT * FROM ${elsewhere.replace("lake", catalog)}")
      }
    }
    withCatalog(s"${Env.hdfs.uri}/warehouse", "hdfs.name-node" -> "localhost:20500,,") { catalog =>
      assertMentions(
        checkDeclined("hdfs-config")(s"SELECT id FROM ${table.replace("lake", catalog)}"),
        "hdfs.name-node")
    }
  }

  test("a read moves on from a frozen NameNode") {
    val table = roundTrip("lake")
    withFrozenNameNode { frozen =>
      withCatalog(s"${Env.hdfs.uri}/warehouse", "hdfs.name-node" -> s"$frozen, ${Env.hdfs.uri}") { catalog =>
        withConf("spark.icekeel.io.timeout" -> "2s")(
          check(s"SELECT max(b) FROM ${table.replace("lake", catalog)}"))
      }
    }
  }

  private def isWaitingNatively: Boolean =
    Thread.getAllStackTraces.values.asScala.exists(_.headOption.exists(top =>
      Set("scanNext", "fileAwait")(top.getMethodName)))

  test("cancelling frees tasks that wait for a frozen NameNode") {
    val table = roundTrip("lake")
    withFrozenNameNode { frozen =>
      withCatalog(s"${Env.hdfs.uri}/warehouse", "hdfs.name-node" -> frozen) { catalog =>
        val stuck = table.replace("lake", catalog)
        for (statement <- Seq(s"SELECT max(b) FROM $stuck", s"INSERT INTO $stuck $Random"))
          withConf("spark.icekeel.io.timeout" -> "1h")(cancel(sql(statement).collect())(isWaitingNatively))
      }
    }
    assertEquals(filesOnStorage(table).size, 1)
  }

  test("with a DataNode dead, reads go on and files are sent again") {
    Using.resource(HdfsCluster.start(Env.scratch())) { cluster =>
      withCatalog(s"${cluster.uri}/warehouse") { catalog =>
        val table = roundTrip(catalog)
        cluster.mini.stopDataNode(0)
        val tab = watch(sql(s"INSERT INTO $table $Random"))
        assertEquals((tab.has("IcekeelWrite"), tab.filesResent), (true, 1L))
        assertEquals(check(s"SELECT count(b), count(DISTINCT b) FROM $table"), Seq("(40000, 20000)"))
        assertEquals(filesOnStorage(table).size, 2)
      }
    }
  }

  test("a cluster that encrypts transfers is declined, though no client setting says so") {
    val settings = Map("dfs.encrypt.data.transfer" -> "true", "dfs.block.access.token.enable" -> "true")
    Using.resource(HdfsCluster.start(Env.scratch(), settings = settings)) { cluster =>
      withCatalog(s"${cluster.uri}/warehouse") { catalog =>
        val table = create("id int", catalog = catalog)()
        assertFallback("hdfs-security")(sql(s"INSERT INTO $table VALUES (1)"))
        assertMentions(checkDeclined("hdfs-security")(s"SELECT * FROM $table"), "encrypted transfer")
      }
    }
  }
}
