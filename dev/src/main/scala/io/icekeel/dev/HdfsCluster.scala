package io.icekeel.dev

import java.nio.file.{Files, Path, Paths}

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.StorageType
import org.apache.hadoop.hdfs.{HdfsConfiguration, MiniDFSCluster, MiniDFSNNTopology}

/** A real HDFS cluster in this JVM, on loopback. */
final class HdfsCluster private (
    val mini: MiniDFSCluster,
    val uri: String,
    val clientSettings: Map[String, String])
    extends AutoCloseable {

  /** What a Spark job needs to know of the cluster. */
  def sparkSettings: Map[String, String] = clientSettings.map { case (key, value) =>
    (s"spark.hadoop.$key", value)
  }

  /** The cluster's own `shutdown` would delete its data when the JVM exits. */
  override def close(): Unit = {
    mini.shutdownDataNodes()
    mini.shutdownNameNodes()
  }
}

object HdfsCluster {
  private val Replication: Map[String, String] = Map("dfs.replication" -> "2")

  /**
   * One NameNode. The cluster that `directory` holds from an earlier run is kept. Port 0 picks a free one.
   */
  def start(
      directory: Path,
      port: Int = 0,
      dataNodes: Int = 2,
      settings: Map[String, String] = Map.empty,
      secondDisk: StorageType = StorageType.DISK): HdfsCluster = {
    val isNew = !Files.exists(directory.resolve("name-0-1/current"))
    val mini = builder(directory, settings)
      .nameNodePort(port)
      .numDataNodes(dataNodes)
      .storageTypes(Array(StorageType.DISK, secondDisk))
      .format(isNew)
      .build()
    mini.waitClusterUp()
    new HdfsCluster(mini, s"hdfs://localhost:${mini.getNameNodePort}", Replication)
  }

  /** Two NameNodes, `nn0` and `nn1`, of which the second is active. */
  def startHighlyAvailable(
      directory: Path,
      nameservice: String,
      dataNodes: Int = 2,
      serverSettings: Map[String, String] = Map.empty): HdfsCluster = {
    val nameNodes = new MiniDFSNNTopology.NSConf(nameservice)
    Seq("nn0", "nn1").foreach(id => nameNodes.addNN(new MiniDFSNNTopology.NNConf(id)))
    val mini = builder(directory, serverSettings)
      .nnTopology(new MiniDFSNNTopology().addNameservice(nameNodes))
      .numDataNodes(dataNodes)
      .build()
    mini.transitionToActive(1)
    val addresses = Seq(0, 1).map(n =>
      s"dfs.namenode.rpc-address.$nameservice.nn$n" -> s"localhost:${mini.getNameNodePort(n)}")
    val settings = Replication ++ addresses ++ Map(
      "dfs.nameservices" -> nameservice,
      s"dfs.ha.namenodes.$nameservice" -> "nn0, nn1",
      s"dfs.client.failover.proxy.provider.$nameservice" ->
        "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"
    )
    new HdfsCluster(mini, s"hdfs://$nameservice", settings)
  }

  private def builder(directory: Path, settings: Map[String, String]): MiniDFSCluster.Builder = {
    val conf: Configuration = new HdfsConfiguration
    val defaults = Replication ++ Map(
      // Otherwise most closes sleep for half a second, in either client.
      "dfs.namenode.file.close.num-committed-allowed" -> "1",
      "dfs.namenode.fs-limits.min-block-size" -> "65536",
      "dfs.namenode.safemode.extension" -> "0"
    )
    (defaults ++ settings).foreach { case (key, value) => conf.set(key, value) }
    new MiniDFSCluster.Builder(conf, directory.toFile)
  }
}

/** `make cluster`. */
object RunCluster {
  def main(args: Array[String]): Unit = {
    val cluster = HdfsCluster.start(Paths.get(args(0)), sys.env.getOrElse("PORT", "18020").toInt)
    println(s"HDFS is up at ${cluster.uri}, with its data in ${args(0)}. Ctrl-C stops it.")
    Thread.currentThread.join()
  }
}
