package io.icekeel.write

import scala.collection.mutable
import scala.util.Using

import io.icekeel.{IcekeelException, SumMetric}
import io.icekeel.bridge.StagedFile
import io.icekeel.iceberg.TaskFiles
import io.icekeel.proto.SendPlan
import org.slf4j.LoggerFactory

/**
 * Sends a task's finished files to storage, a few at a time, while the task goes on encoding. `hdfs-native`
 * cannot write around a dead DataNode or repeat a call whose reply was lost, so a file that it fails to send
 * goes again through the table's `FileIO`.
 */
private final class FileSender(job: WriteJob, files: TaskFiles, memoryBytes: Long) extends AutoCloseable {
  import FileSender._

  private val queue: mutable.Queue[Sending] = mutable.Queue.empty
  private var resent: Long = 0

  def filesResent: Long = resent

  def send(file: StagedFile): Unit = {
    val sending = new Sending(file)
    queue += sending
    val summary = file.summary
    sending.memoryBytes = summary.getMemoryBytes
    sending.location = files.add(summary)
    // A custom location provider may put a file on storage that the gate never saw.
    for (location <- job.route.locate(sending.location)) {
      file.send(
        SendPlan.newBuilder
          .setStorage(job.route.storageConfig)
          .setLocation(location)
          .setAttributes(job.attributes)
          .build)
      sending.isStarted = true
    }
    while (queue.size >= MaxInFlight || queue.map(_.memoryBytes).sum > memoryBytes) awaitOldest()
  }

  def awaitAll(): Unit = while (queue.nonEmpty) awaitOldest()

  private def awaitOldest(): Unit = {
    val sending = queue.dequeue()
    Using.resource(sending.file) { file =>
      if (!sending.isStarted) sendThroughJava(file, sending.location)
      else if (!arrived(file)) {
        // Under a new name: a native call that timed out could still land, and delete the old one.
        files.discard(sending.location)
        sendThroughJava(file, files.add(file.summary))
      }
    }
  }

  private def sendThroughJava(file: StagedFile, location: String): Unit = {
    Using.resource(files.createThroughFileIo(location))(file.copyTo)
    resent += 1
  }

  private def arrived(file: StagedFile): Boolean =
    try {
      file.awaitSent()
      true
    } catch {
      case error: IcekeelException if error.kind != IcekeelException.Kind.Denied =>
        LoggerFactory
          .getLogger(getClass)
          .warn("Icekeel sends a file again through Java's client: {}", error.getMessage: Any)
        false
    }

  override def close(): Unit = queue.removeAll().foreach(_.file.close())
}

private object FileSender {

  /** Each holds a pipeline of DataNode threads, and a block's worth of reserved disk. */
  private val MaxInFlight: Int = 4

  private final class Sending(val file: StagedFile) {
    var location: String = _
    var memoryBytes: Long = 0
    var isStarted: Boolean = false
  }
}

final class FilesResentMetric extends SumMetric("icekeelFilesResent", "files sent through Java's client")
