package io.icekeel.join

import java.util.UUID
import java.util.concurrent.{Executors, ScheduledExecutorService, TimeUnit}

import scala.collection.mutable

import io.icekeel.Daemons
import io.icekeel.pipeline.RunningPipeline
import io.icekeel.proto.Leftover
import org.apache.spark.TaskContext

/** An executor's native tables of broadcasts. One that no task has used for a moment is freed. */
private object SharedTables {
  private val IdleMillis: Long = 2000

  private val entries: mutable.Map[UUID, Entry] = mutable.Map.empty

  private val timer: ScheduledExecutorService =
    Executors.newSingleThreadScheduledExecutor(Daemons.thread("icekeel-join-tables", 0, _))

  private final class Entry {
    private val table: Long = TaskJoin.newTableNumber()
    private var holder: Option[RunningPipeline] = None
    var users: Int = 0
    var uses: Long = 0

    /** The other tasks wait while the first makes it. If that one fails, the next tries. */
    def get(hold: Long => RunningPipeline): Either[Leftover, Long] = synchronized {
      if (holder.isEmpty) holder = Some(hold(table))
      val refusal = holder.flatMap(_.leftover)
      if (refusal.nonEmpty) close()
      refusal.toLeft(table)
    }

    def close(): Unit = synchronized(holder.foreach(_.close()))
  }

  /**
   * The number of a join's table, which lasts as long as the task, or why there is none. `hold` gives a
   * pipeline that has taken the rows under that number, or has been refused.
   */
  def forThisTask(join: UUID)(hold: Long => RunningPipeline): Either[Leftover, Long] = {
    val entry = synchronized {
      // Those of earlier stages make room.
      if (!entries.contains(join)) entries.keys.toList.foreach(freeIf(_)(_.users == 0))
      val found = entries.getOrElseUpdate(join, new Entry)
      found.users += 1
      found.uses += 1
      found
    }
    TaskContext.get().addTaskCompletionListener[Unit](_ => release(join, entry))
    entry.get(hold)
  }

  private def release(join: UUID, entry: Entry): Unit = synchronized {
    val uses = entry.uses
    val free: Runnable = () => freeIf(join)(now => (now eq entry) && now.uses == uses)
    entry.users -= 1
    if (entry.users == 0) timer.schedule(free, IdleMillis, TimeUnit.MILLISECONDS): Unit
  }

  private def freeIf(join: UUID)(isIdle: Entry => Boolean): Unit = synchronized {
    if (entries.get(join).exists(isIdle)) entries.remove(join).foreach(_.close())
  }
}
