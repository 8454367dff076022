package io.icekeel.verify

import java.util.SplittableRandom
import java.util.concurrent.ThreadLocalRandom

import io.icekeel.Settings
import org.apache.spark.TaskContext
import org.apache.spark.sql.internal.SQLConf

/**
 * Picks the tasks to verify. Every attempt at a task is picked alike, so a retry cannot hide a difference.
 */
final case class Sample(fraction: Double, seed: Long, logsDifferences: Boolean = false) {
  def includes(task: Int): Boolean = new SplittableRandom(seed + task).nextDouble() < fraction

  def includesThisTask: Boolean = includes(TaskContext.getPartitionId())
}

object Sample {
  def of(conf: SQLConf): Sample =
    Sample(
      Settings.VerifyFraction.get(conf),
      ThreadLocalRandom.current.nextLong(),
      Settings.LogsDifferences.get(conf))
}
