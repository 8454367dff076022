package io.icekeel.write

import scala.util.Using

import io.icekeel.bridge.StagedFile
import io.icekeel.iceberg.FileAccess
import io.icekeel.storage.{BackgroundCall, Cleanup}

/** Sends a finished file through the table's `FileIO`, in the background. */
private final class BridgeUpload(
    file: StagedFile,
    files: FileAccess,
    val location: String,
    timeoutMillis: Long) {
  @volatile private var isAbandoned: Boolean = false

  // The task deletes the file too, but may do so before this has created it.
  private val copying: BackgroundCall[Unit] = new BackgroundCall(location, timeoutMillis)({ noteProgress =>
    try copy(noteProgress)
    finally if (isAbandoned) Cleanup.deleteQuietly(files, location)
  })

  private def copy(noteProgress: () => Unit): Unit = Using.resource(files.create(location)) { out =>
    var (offset, piece) = (0L, file.read(0))
    while (piece.nonEmpty) {
      out.write(piece)
      noteProgress()
      offset += piece.length
      piece = file.read(offset)
    }
  }

  def await(): Unit = copying.await()

  /** Closing the file then stops the copy. */
  def abandon(): Unit = isAbandoned = true
}
