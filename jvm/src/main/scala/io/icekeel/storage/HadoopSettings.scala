package io.icekeel.storage

import scala.collection.compat._
import scala.jdk.CollectionConverters._

import io.icekeel.proto.{FileAttributes, HdfsCluster}
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.permission.FsPermission

/** A table's Hadoop configuration under its catalog's `hadoop.` and `hdfs.` properties. */
final class HadoopSettings(base: Configuration, catalog: Map[String, String], tableLocation: String) {
  import HadoopSettings._

  val conf: Configuration = {
    val overrides = catalog
      .collect { case (key, value) if key.startsWith("hadoop.") => (key.stripPrefix("hadoop."), value) }
      .filter { case (key, value) => base.get(key) != value }
    // A copy costs milliseconds, and Iceberg has mostly applied these already.
    if (overrides.isEmpty) base
    else {
      val copy = new Configuration(base)
      overrides.foreach { case (key, value) => copy.set(key, value) }
      copy
    }
  }

  val paths: Paths = Paths(conf)

  /**
   * How to reach `origin`, or a sentence on what is missing. The user is left for the executor to fill in.
   */
  def cluster(origin: Origin): Either[String, HdfsCluster] = {
    val name = origin.authority.stripSuffix(s":${Origin.DefaultHdfsPort}")
    val options = conf.getPropsWithPrefix(ClientPrefix).asScala.collect {
      // Without a proxy provider the client reads from the active NameNode: an observer can lag behind a commit.
      case (key, value) if PassedOn.exists(key.startsWith) => (ClientPrefix + key, value.trim)
    }
    options ++= Option(conf.getTrimmed(ProtectionKey)).filter(_.nonEmpty).map(ProtectionKey -> _)
    val cluster =
      HdfsCluster.newBuilder.putAllClientOptions(options.asJava).setUser(catalog.getOrElse(UserKey, "").trim)
    val home = paths.originOf(catalog.get("warehouse").filter(_.nonEmpty).getOrElse(tableLocation))
    val explicit =
      catalog.get(NameNodeKey).filter(_ => home.isSameAs(origin))
    explicit.map(listed).orElse(nameservice(name)) match {
      case Some(found) =>
        found.map(nodes =>
          cluster.setNameservice(name.takeWhile(_ != ':')).addAllNameNodes(nodes.asJava).build)
      case None =>
        address(origin.authority)
          .map(cluster.addNameNodes(_).build)
          .toRight(
            s"'${origin.authority}' is neither a host and port nor a nameservice, so set dfs.ha.namenodes.$name")
    }
  }

  private def listed(nodes: String): Either[String, Seq[String]] = {
    val addresses = nodes.split(",", -1).toSeq.map(address)
    Either.cond(
      !addresses.contains(None),
      addresses.flatten,
      s"the catalog property $NameNodeKey is not a list of host:port, so correct it")
  }

  /** All or nothing, since a short list turns a failover into an outage. */
  private def nameservice(name: String): Option[Either[String, Seq[String]]] = {
    val idsKey = s"dfs.ha.namenodes.$name"
    val keys =
      conf.getTrimmedStrings(idsKey).toSeq.filter(_.nonEmpty).map(id => s"dfs.namenode.rpc-address.$name.$id")
    val addresses = keys.map(key => Option(conf.get(key)).flatMap(address))
    val missing = if (keys.isEmpty) Seq(idsKey) else keys.zip(addresses).collect { case (key, None) => key }
    Option.when(keys.nonEmpty || conf.get(s"dfs.client.failover.proxy.provider.$name") != null) {
      Either.cond(
        missing.isEmpty,
        addresses.flatten,
        s"the nameservice $name has no usable ${missing.mkString(" or ")}, so set that in the Hadoop configuration")
    }
  }

  def fileAttributes: FileAttributes = FileAttributes.newBuilder
    .setMode(FsPermission.getFileDefault.applyUMask(FsPermission.getUMask(conf)).toShort.toInt)
    .setReplication(conf.getInt("dfs.replication", 3))
    .setBlockSize(conf.getLongBytes("dfs.blocksize", 128L << 20))
    .build
}

object HadoopSettings {
  val NameNodeKey: String = "hdfs.name-node"
  val UserKey: String = "hdfs.user"

  private val ProtectionKey: String = "dfs.data.transfer.protection"
  private val ClientPrefix: String = "dfs.client."

  /** All that `hdfs-native` reads. Nothing else is sent, so no credential can be. */
  private val PassedOn: Seq[String] = Seq(
    "block.write.replace-datanode-on-failure.",
    "failover.max.attempts",
    "failover.random.order",
    "failover.resolve",
    "failover.sleep.",
    "socket-timeout",
    "use.datanode.hostname"
  )

  private val Address: scala.util.matching.Regex =
    """(?i)(?:hdfs://)?([\w.-]+|\[[0-9a-f:.]+\])(?::(\d{1,5}))?/?""".r

  private def address(text: String): Option[String] = text.trim match {
    case Address(host, port) => Some(s"$host:${Option(port).getOrElse(Origin.DefaultHdfsPort)}")
    case _ => None
  }
}
