package io.icekeel.storage

import java.util.concurrent.{Semaphore, TimeUnit}

import scala.util.control.NonFatal

import io.icekeel.iceberg.FileAccess
import org.slf4j.LoggerFactory

/** Deletes files that no snapshot will hold. */
object Cleanup {
  private val PatienceSeconds: Long = 5

  /** Waits while storage keeps answering. After that the work goes on unattended, and the caller is free. */
  def delete(files: FileAccess, locations: Seq[String]): Unit = if (locations.nonEmpty) {
    val done = new Semaphore(0)
    new Caller().inBackground(locations.foreach { location =>
      deleteQuietly(files, location)
      done.release()
    })
    awaitEach(done, locations.size)
  }

  def deleteQuietly(files: FileAccess, location: String): Unit =
    try files.delete(location)
    catch {
      case NonFatal(error) =>
        LoggerFactory.getLogger(getClass).warn(s"Could not delete $location", Secrets.hide(error))
    }

  /** A cancelled task's thread is interrupted, and must wait all the same. */
  private def awaitEach(done: Semaphore, count: Int): Unit = {
    var (left, wasInterrupted) = (count, false)
    while (left > 0)
      try left = if (done.tryAcquire(PatienceSeconds, TimeUnit.SECONDS)) left - 1 else 0
      catch { case _: InterruptedException => wasInterrupted = true }
    if (wasInterrupted) Thread.currentThread.interrupt()
  }
}
