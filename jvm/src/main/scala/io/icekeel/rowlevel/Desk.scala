package io.icekeel.rowlevel

import scala.collection.concurrent.TrieMap
import scala.collection.mutable

import io.icekeel.write.PatchWriter
import org.apache.spark.TaskContext

/**
 * Where a task's reading and its writer meet. A sort may lie between them, so nothing can go with the rows.
 */
private final class Desk {
  var writer: Option[PatchWriter] = None

  /** Spark gives a write with no tasks one that reads nothing. */
  var receipt: Receipt = Receipt(Nil, 0)

  /** Those that are open, which the task's end closes. */
  val readings: mutable.Set[AutoCloseable] = mutable.Set.empty
}

private object Desk {
  private val byAttempt: TrieMap[Long, Desk] = TrieMap.empty

  def ofThisTask: Desk = {
    val (task, attempt) = (TaskContext.get(), TaskContext.get().taskAttemptId())
    byAttempt.getOrElseUpdate(
      attempt, {
        task.addTaskCompletionListener[Unit] { _ =>
          try byAttempt(attempt).readings.toList.foreach(_.close())
          finally byAttempt -= attempt
        }
        new Desk
      })
  }
}
