package io.icekeel.report

import java.util.concurrent.TimeUnit.NANOSECONDS

import io.icekeel.spark.SparkInternals
import org.apache.spark.TaskContext

/** Measures the tasks of one scan or write for the report. Spark gives each task a copy of its own. */
final class Meter(usages: Usages, work: Outcome.Work, account: Account) extends Serializable {

  /** It starts when it is first asked for, and is sent to the driver as the task ends. */
  @transient lazy val ofTask: TaskUsage = {
    val task = TaskContext.get()
    val usage = new TaskUsage(account.cause, storageBytes(task))
    task.addTaskCompletionListener[Unit](_ => usages.add((account.copy(cause = usage.cause), usage.total)))
    usage
  }

  /** For a reader or a writer of Iceberg's own. */
  def measuring[T](open: => T): T = {
    ofTask.leftToJava(account.cause)
    open
  }

  private def storageBytes(task: TaskContext): () => Long = work match {
    case Outcome.Scan =>
      val before = SparkInternals.inputBytes(task)
      () => SparkInternals.inputBytes(task) - before
    case Outcome.Write =>
      val written = SparkInternals.bytesWrittenFromNow()
      () => written.apply().asInstanceOf[Long]
  }
}

/** `storageBytes` is Spark's count, which of our own bytes has only those that the task tells it of. */
final class TaskUsage private[report] (private[report] var cause: String, storageBytes: () => Long) {
  private val start: Long = System.nanoTime
  private var (direct, bridged, notJavas): (Long, Long, Long) = (0L, 0L, 0L)
  private var (isVerified, differs): (Boolean, Boolean) = (false, false)

  def leftToJava(why: String): Unit = cause = why

  def read(directBytes: Long, bridgedBytes: Long): Unit = {
    wrote(directBytes, bridgedBytes)
    notJavas += directBytes + bridgedBytes
  }

  def wrote(directBytes: Long, bridgedBytes: Long): Unit = {
    direct += directBytes
    bridged += bridgedBytes
  }

  def verified(): Unit = isVerified = true

  def foundDifference(): Unit = {
    differs = true
    leftToJava(Advice.Difference)
  }

  private[report] def total: Usage = {
    // Without a cause, whatever Java read was to verify.
    val java = if (cause.isEmpty) 0 else (storageBytes() - notJavas).max(0)
    val bytes = Seq(direct, bridged, java)
    val main = if (cause.nonEmpty && java == bytes.max) 2 else bytes.indexOf(bytes.max)
    def traffic(route: Int): Traffic =
      Traffic(bytes(route), if (route == main) NANOSECONDS.toMillis(System.nanoTime - start) else 0)
    Usage(traffic(0), traffic(1), traffic(2), if (isVerified) 1 else 0, if (differs) 1 else 0)
  }
}
