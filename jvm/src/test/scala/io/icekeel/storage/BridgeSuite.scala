package io.icekeel.storage

import java.io.{File, IOException, RandomAccessFile}
import java.net.URI
import java.util.concurrent.ConcurrentHashMap

import scala.util.Using

import io.icekeel.support.{Env, StorageSuite}
import org.apache.hadoop.fs.{FSDataInputStream, Path, RawLocalFileSystem}
import org.apache.hadoop.hdfs.DistributedFileSystem
import org.apache.iceberg.hadoop.HadoopFileIO

class CustomFileIo extends HadoopFileIO

class CustomHdfs extends DistributedFileSystem

/** The local disk under the scheme `own`. It counts open data files, and runs a hook as it opens one. */
class OwnFileSystem extends RawLocalFileSystem {
  override def getUri: URI = URI.create("own:///")

  override def getScheme: String = "own"

  override def mkdirs(path: Path): Boolean = {
    OwnFileSystem.onCreate()
    super.mkdirs(path)
  }

  override def open(path: Path, bufferSize: Int): FSDataInputStream =
    if (!path.getName.endsWith(".parquet")) super.open(path, bufferSize)
    else {
      OwnFileSystem.onOpen()
      val stream = super.open(path, bufferSize).getWrappedStream
      OwnFileSystem.openFiles.add(stream)
      new FSDataInputStream(stream) {
        override def close(): Unit = { OwnFileSystem.openFiles.remove(stream); super.close() }
      }
    }
}

object OwnFileSystem {
  val openFiles: java.util.Set[AnyRef] = ConcurrentHashMap.newKeySet()
  @volatile var onOpen: () => Unit = () => ()
  @volatile var onCreate: () => Unit = () => ()
}

class BridgeSuite extends StorageSuite {
  private val (route, schemes) = ("spark.icekeel.storage.route", "spark.icekeel.storage.bridge.schemes")

  private def warehouse = s"${Env.hdfs.uri}/warehouse"

  private def withOwnScheme(body: String => Unit): Unit =
    withCatalog(warehouse, "hadoop.fs.own.impl" -> classOf[OwnFileSystem].getName) { catalog =>
      try
        withConf(schemes -> "gs, own", "spark.sql.iceberg.locality.enabled" -> false)(
          body(roundTrip(catalog, "bridge", "client for own")("write.data.path" -> s"own:${Env.scratch()}")))
      finally {
        OwnFileSystem.onOpen = () => ()
        OwnFileSystem.onCreate = () => ()
      }
    }

  test("a forced bridge moves every byte, on HDFS and on disk, of data and deletes") {
    withConf(route -> "BRIDGE") {
      for ((catalog, version) <- Seq("lake" -> 2, "disk" -> 3)) {
        val table = roundTrip(catalog, "bridge", route)(
          "format-version" -> version,
          "write.delete.mode" -> "merge-on-read")
        assertRoute("bridge", "bridge")(watch(sql(s"DELETE FROM $table WHERE id >= 15000")))
        assert(deleteFiles(table).nonEmpty)
        assertRoute("bridge", "bridge")(readBack(table, 15000))
      }
    }
  }

  test("a failed write does not quote a URL's token") {
    withOwnScheme { table =>
      OwnFileSystem.onCreate =
        () => throw new IOException("PUT http://host/x?delegation=hunter2&op=CREATE failed")
      val text = failureOf(sql(s"INSERT INTO $table ${randomRows(10)}")).mkString
      assertMentions(text, "delegation=***&op=CREATE")
      assert(!text.contains("hunter2"), text)
    }
  }

  test("the metrics count each route's bytes") {
    for (choice <- Seq("direct", "bridge")) withConf(route -> choice) {
      val table = create(Columns)()
      val (write, read) = (watch(sql(s"INSERT INTO $table ${randomRows()}")), readBack(table))
      assertEquals(write.bytesDirect + write.bytesBridged, dataFiles(table).head.fileSizeInBytes)
      assertEquals(read.bytesDirect + read.bytesBridged, read.bytesRead)
    }
  }

  test("viewfs, unless the list is emptied") {
    withCatalog("viewfs://mounts/w", "hadoop.fs.viewfs.mounttable.mounts.link./w" -> warehouse) { catalog =>
      val table = roundTrip(catalog, "bridge", "location=viewfs://mounts/w")()
      withConf(schemes -> "")(assertMentions(checkDeclined("storage-scheme")(digest(table)), schemes))
      withConf(route -> "direct")(
        assertMentions(checkDeclined("storage-route")(digest(table)), "only the JVM"))
    }
  }

  test("a custom FileIO, and hdfs mapped to another file system") {
    for ((key, custom) <- Seq(
        "io-impl" -> classOf[CustomFileIo],
        "hadoop.fs.hdfs.impl" -> classOf[CustomHdfs]))
      withCatalog(warehouse, key -> custom.getName)(roundTrip(_, "bridge", custom.getName)())
    withCatalog(warehouse, "io-impl" -> "org.apache.iceberg.io.ResolvingFileIO")(roundTrip(_)())
  }

  test("a user's own scheme needs listing, and its files are closed after success and LIMIT") {
    withOwnScheme { table =>
      assertEquals(sql(s"SELECT * FROM $table LIMIT 1").collect().length, 1)
      eventually("a file is still open")(OwnFileSystem.openFiles.isEmpty)
      withConf(schemes -> "gs")(checkDeclined("storage-scheme")(digest(table)))
    }
  }

  test("a failure on the bridge names the file and the cause, and no secret") {
    withOwnScheme { table =>
      val file = dataFiles(table).head.location
      def failure = failureOf(sql(digest(table)).collect()).last.getMessage
      OwnFileSystem.onOpen = () => throw new IOException("refused /x?op=OPEN&delegation=hunter2&n=1")
      assertEquals(failure, s"$file: java.io.IOException: refused /x?op=OPEN&delegation=***&n=1")
      OwnFileSystem.onOpen = () => Thread.sleep(2000)
      withConf("spark.icekeel.storage.bridge.timeout" -> "200ms")(
        assertMentions(failure, file, "bridge.timeout"))
      OwnFileSystem.onOpen = () => ()
      val local = new File(new Path(file).toUri.getPath)
      Using.resource(new RandomAccessFile(local, "rw"))(_.setLength(local.length - 10))
      assertMentions(failure, file, "truncated")
      assert(local.delete())
      assertEquals(failure, s"$file: the file does not exist")
      eventually("a file is still open")(OwnFileSystem.openFiles.isEmpty)
    }
  }

  test("a task that finds the direct route closed drops to the bridge, unless that is forbidden") {
    val table = create(Columns)()
    withCatalog(
      warehouse,
      "hdfs.name-node" -> "localhost:1",
      "hadoop.dfs.client.failover.max.attempts" -> "0") { catalog =>
      val unreachable = table.replace("lake", catalog)
      assertRoute("direct", "bridge")(watch(sql(s"INSERT INTO $unreachable ${randomRows()}")))
      assertRoute("direct", "bridge")(readBack(unreachable))
      withConf(route -> "direct") {
        for (statement <- Seq(digest(unreachable), s"INSERT INTO $unreachable ${randomRows()}"))
          assertMentions(failureOf(sql(statement).collect()).last.getMessage, "Connection refused")
      }
    }
    assertEquals(filesOnStorage(table).size, 1)
  }
}
