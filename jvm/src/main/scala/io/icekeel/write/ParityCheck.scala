package io.icekeel.write

import scala.collection.mutable
import scala.util.Try

import io.icekeel.IcekeelException
import io.icekeel.IcekeelException.Kind
import io.icekeel.iceberg.FileAccess
import io.icekeel.storage.{BackgroundCall, Secrets}

/**
 * `hdfs-native` writes Reed-Solomon parity under every erasure code, and does not tell which one a file has.
 * Under another code the file would read well until a DataNode was lost. So Java's client is asked, about a
 * task's first file in each folder.
 */
private final class ParityCheck(files: FileAccess, timeoutMillis: Long) {
  private val soundFolders: mutable.Set[String] = mutable.Set.empty

  def verify(location: String): Unit = {
    val folder = location.take(location.lastIndexOf('/'))
    if (!soundFolders(folder)) {
      val codec = new BackgroundCall(location, timeoutMillis)(_ => Try(files.erasureCodec(location)))
        .await()
        .fold(
          cause =>
            throw new IcekeelException(
              Kind.Io,
              s"$location: its erasure code is unknown: ${Secrets.hide(cause)}"),
          identity)
      for (other <- codec if other != "rs")
        throw new IcekeelException(
          Kind.Unsupported,
          s"$location: only the bridge can write the erasure code $other")
      soundFolders += folder
    }
  }
}
