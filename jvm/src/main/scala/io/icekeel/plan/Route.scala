package io.icekeel.plan

import io.icekeel.proto.{HdfsCluster, Location, StorageConfig}
import org.apache.hadoop.security.UserGroupInformation

/**
 * How executors reach the files of one scan or write: on the local file system and at most one HDFS cluster.
 */
final case class Route(paths: Paths, hdfs: Option[(Origin, HdfsCluster)], timeoutMillis: Long) {

  /** `None` for a file that is not where the gate found the others. */
  def locate(uri: String): Option[Location] = {
    val (origin, path) = paths.resolve(uri)
    val isPlanned =
      origin == Origin(Origin.Local, "") || origin.scheme == Origin.Hdfs && hdfs.exists(
        _._1.cluster == origin.cluster)
    Option.when(isPlanned)(Location.newBuilder.setScheme(origin.scheme).setPath(path).setUri(uri).build)
  }

  /** For a task's thread, which runs as the job's user. */
  def storageConfig: StorageConfig = {
    val config = StorageConfig.newBuilder.setTimeoutMillis(timeoutMillis)
    for ((_, cluster) <- hdfs) {
      val user =
        Some(cluster.getUser).filter(_.nonEmpty).getOrElse(UserGroupInformation.getCurrentUser.getUserName)
      config.setHdfs(cluster.toBuilder.setUser(user))
    }
    config.build
  }

  /** The text of an accepted scan or write. */
  def describe(node: String, tableLocation: String, iceberg: String): String = {
    val (origin, path) = paths.resolve(tableLocation)
    s"$node(route=direct, location=${origin.scheme}://${origin.authority}$path) $iceberg"
  }
}
