package io.icekeel.write

import scala.util.Try

import io.icekeel.IcekeelException
import io.icekeel.IcekeelException.Kind
import io.icekeel.iceberg.FileAccess
import io.icekeel.storage.{BackgroundCall, Recent, Secrets}
import org.apache.spark.{SparkEnv, TaskContext}

/**
 * `hdfs-native` writes Reed-Solomon parity under every erasure code, and does not tell which one a file has.
 * Under another code the file would read well until a DataNode was lost. So Java's client is asked, about a
 * stage's first file in each folder, on each executor.
 */
private final class ParityCheck(files: FileAccess, timeoutMillis: Long) {
  private val stage: (String, Int) = (SparkEnv.get.conf.getAppId, TaskContext.get().stageId())

  def verify(location: String): Unit = {
    val folder = location.take(location.lastIndexOf('/'))
    ParityCheck.soundFolders.getOrPut((stage, folder), ParityCheck.MaxAgeMillis) {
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
    }
  }
}

private object ParityCheck {
  private val MaxAgeMillis: Long = 60000

  private val soundFolders: Recent[((String, Int), String), Unit] = new Recent
}
