package io.icekeel.rowlevel

import org.apache.spark.util.AccumulatorV2

/** What one attempt at a task has sent. `checksum` does not depend on the order of its changes. */
private final case class Sent(removals: Long, newRows: Long, checksum: Long)

/**
 * @param tasks
 *   the latest attempt at each
 * @param files
 *   by id, those that any attempt has touched, with about how many rows each loses
 * @param disagreements
 *   how often an attempt has sent other changes than the one before it
 */
private final case class Changes(tasks: Map[Int, Sent], files: Map[Long, Long], disagreements: Int) {
  def and(later: Changes): Changes = Changes(
    tasks ++ later.tasks,
    later.files.foldLeft(files) { case (sums, (file, rows)) =>
      sums.updated(file, sums.getOrElse(file, 0L) + rows)
    },
    disagreements + later.tasks.count { case (task, sent) => tasks.get(task).exists(_ != sent) }
  )
}

/** Tells the driver of the changes. Spark adds every attempt whose output a later task could read. */
private final class Census extends AccumulatorV2[Changes, Changes] {
  @volatile private var changes: Changes = Census.Empty

  override def isZero: Boolean = changes == Census.Empty

  override def copy(): Census = {
    val copied = new Census
    copied.add(changes)
    copied
  }

  override def reset(): Unit = changes = Census.Empty

  override def add(more: Changes): Unit = changes = changes.and(more)

  override def merge(other: AccumulatorV2[Changes, Changes]): Unit = add(other.value)

  override def value: Changes = changes
}

private object Census {
  private val Empty: Changes = Changes(Map.empty, Map.empty, 0)
}
