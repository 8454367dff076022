package io.icekeel.memory

import scala.collection.compat._
import scala.util.matching.Regex

import io.icekeel.Settings
import io.icekeel.proto.ScanLimits
import org.apache.spark.SparkConf

/**
 * An executor's cap on native memory. The library grants reservations within it, and these sizes suit those.
 */
final case class MemoryBudget(cap: Long, taskSlots: Int) {
  private def taskShare: Long = cap / taskSlots

  /** For finished files that wait for storage. */
  def sendingBytes: Long = taskShare / 6

  /** For frames that are joined into one batch. */
  def shuffledBatchBytes: Long = (taskShare / 64).min(1 << 20)

  /** For the bits of one scan's runtime filters, of which each task holds a copy. */
  def runtimeFilterBytes: Long = (taskShare / 16).min(8 << 20)

  /** No task could reserve enough for a longer row, so it is not worth copying to the library. */
  def longestRowBytes: Long = cap / MemoryBudget.RowCopies

  /** A cap under which each task's floor holds such a row. */
  def capForRow(bytes: Long): Long = 2L * taskSlots * (MemoryBudget.RowCopies + 1) * bytes

  def restrict(limits: ScanLimits): ScanLimits = limits.toBuilder
    .setPrefetchBytes(limits.getPrefetchBytes.min(taskShare / 4))
    .setBatchBytes(limits.getBatchBytes.min(taskShare / 16))
    .setDeleteCacheBytes(limits.getDeleteCacheBytes.min(cap / 8))
    .build
}

object MemoryBudget {

  /** What the writer reserves for a long value: as a row, in its page and as the bounds of that. */
  private val RowCopies: Int = 12

  /** No container bounds a local master, whose many threads would get little each. */
  private val LocalBytesPerSlot: Long = 96L << 20

  private val LocalMaster: Regex = """local\[(.*)]""".r

  /** The memory overhead whose default cap is at least `cap`. */
  def overheadFor(cap: Long): Long = 2 * cap

  /** A clause to append to a cause. It is empty for an overhead of zero. */
  def advice(overhead: Long): String = {
    val megabytes = (overhead + (2 << 20) - 1) / (2 << 20)
    if (overhead == 0) ""
    else
      s"; it stays native with spark.executor.memoryOverhead=${2 * megabytes}m, or ${Settings.MemoryLimit.key}=${megabytes}m"
  }

  def of(limit: Option[Long], conf: SparkConf): MemoryBudget = {
    val machine = Runtime.getRuntime.availableProcessors
    val master = conf.get("spark.master", "")
    val localThreads = threadsOfLocalMaster(conf)
    // A standalone executor takes all of its worker's cores unless told otherwise.
    val cores = localThreads.getOrElse(
      conf.getInt("spark.executor.cores", if (master.startsWith("spark:")) machine else 1))
    val slots = (cores / conf.getInt("spark.task.cpus", 1)).max(1)
    val default =
      if (localThreads.isEmpty) overhead(conf, "executor") / 2
      else (overhead(conf, "driver") / 2).max(slots * LocalBytesPerSlot)
    MemoryBudget(limit.getOrElse(default), slots)
  }

  /** None for a cluster. */
  def threadsOfLocalMaster(conf: SparkConf): Option[Int] = Some(conf.get("spark.master", "")).collect {
    case "local" => 1
    case LocalMaster(threads) =>
      threads.takeWhile(_.isDigit).toIntOption.getOrElse(Runtime.getRuntime.availableProcessors)
  }

  /** As Spark sizes a container. Its sizes are in MiB unless they have a unit. */
  private def overhead(conf: SparkConf, role: String): Long = {
    val factor = conf.getDouble(s"spark.$role.memoryOverheadFactor", 0.1)
    val derived = (conf.getSizeAsMb(s"spark.$role.memory", "1g") * factor).toLong
      .max(conf.getSizeAsMb(s"spark.$role.minMemoryOverhead", "384m"))
    conf.getSizeAsMb(s"spark.$role.memoryOverhead", derived.toString) << 20
  }
}
