package io.icekeel.storage

import java.net.URI
import java.util.Locale

import scala.collection.compat._
import scala.collection.mutable

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.{FileSystem, Path}
import org.apache.hadoop.security.UserGroupInformation

/** A file system as a path names it. `authority` is empty for a hostless path, and never holds a password. */
final case class Origin(scheme: String, authority: String) {

  /** Authorities are compared as written, apart from letter case and HDFS's default port. */
  def cluster: String = authority.toLowerCase(Locale.ROOT).stripSuffix(s":${Origin.DefaultHdfsPort}")

  def isSameAs(other: Origin): Boolean = scheme == other.scheme && cluster == other.cluster
}

object Origin {
  val Hdfs: String = "hdfs"
  val Local: String = "file"
  val S3: Set[String] = Set("s3", "s3a")
  val DefaultHdfsPort: Int = 8020
}

/** Qualifies paths as Hadoop does, without opening a file system. */
final case class Paths(defaultFs: URI, hdfsHomePrefix: String) {
  def originOf(location: String): Origin = originOf(new Path(location).toUri)

  private def originOf(uri: URI): Origin = {
    val scheme = Option(uri.getScheme).getOrElse(defaultFs.getScheme)
    val authority = Option(uri.getAuthority).orElse(Option(defaultFs.getAuthority).filter(_ =>
      scheme == defaultFs.getScheme))
    Origin(scheme, authority.fold("")(text => text.substring(text.lastIndexOf('@') + 1)))
  }

  /** The origin, and the absolute path on it. */
  def resolve(location: String): (Origin, String) = {
    val path = new Path(location)
    val origin = originOf(path.toUri)
    val absolute = if (path.isUriPathAbsolute) path else new Path(workingDirectory(origin), path)
    (origin, absolute.toUri.getPath)
  }

  private def workingDirectory(origin: Origin): String =
    if (origin.scheme == Origin.Local) System.getProperty("user.dir")
    else s"$hdfsHomePrefix/${UserGroupInformation.getCurrentUser.getShortUserName}"

  /**
   * One file on each origin. Parses one path for each way of starting one, since a scan can have very many.
   */
  def samplesOf(locations: Iterable[String]): Seq[(Origin, String)] = {
    val starts = mutable.Set.empty[String]
    locations.iterator
      .filter(location => starts.add(Paths.start(location)))
      .map(location => (originOf(location), location))
      .toList
      .distinctBy { case (origin, _) => (origin.scheme, origin.cluster) }
  }
}

object Paths {
  def apply(conf: Configuration): Paths =
    Paths(FileSystem.getDefaultUri(conf), conf.get("dfs.user.home.dir.prefix", "/user"))

  /** All that can be a scheme or an authority. */
  private def start(location: String): String = {
    val slash = location.indexOf('/')
    val end = if (location.startsWith("//", slash)) location.indexOf('/', slash + 2) else slash
    if (end < 0) location else location.substring(0, end)
  }
}
