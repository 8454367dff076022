package io.icekeel.net

import java.util.concurrent.ThreadLocalRandom

import scala.util.control.NonFatal

import io.icekeel.{IcekeelException, Settings}
import io.icekeel.IcekeelException.Kind
import io.icekeel.memory.MemoryBudget
import io.icekeel.proto.Leftover
import io.icekeel.report.{NetUses, Outcome}
import io.icekeel.spark.SparkInternals
import io.icekeel.storage.{ActingUser, Recent, Secrets}
import org.slf4j.LoggerFactory

/** The terms on which the tasks of one scan or write may leave work to iceberg-java. */
final class JavaNet(work: Outcome.Work, table: String, uses: NetUses, isStrict: Boolean)
    extends Serializable {
  private val id: Long = ThreadLocalRandom.current.nextLong()

  /** Counts one use, or fails in strict mode. */
  def enter(leftover: Leftover, successor: String = "iceberg-java"): Unit = {
    val overhead = JavaNet.sufficientOverhead(leftover)
    val advice = MemoryBudget.advice(overhead)
    if (isStrict)
      throw new IcekeelException(
        JavaNet.kindOf(leftover),
        s"${leftover.getCause}$advice (${Settings.Strict.key} forbids going on with $successor)")
    def warn(): Unit = LoggerFactory
      .getLogger(getClass)
      .warn("Icekeel goes on with {}: {}", successor: Any, leftover.getCause + advice: Any)
    if (leftover.getLackedMemory) JavaNet.shortOfMemory.getOrPut((id, successor), Long.MaxValue)(warn())
    else warn()
    uses.add((NetUses.Key(JavaNet.causeOf(leftover), table, work), NetUses.Total(1, overhead)))
  }
}

object JavaNet {

  /** An executor says once for each scan or write that memory is short. */
  private val shortOfMemory: Recent[(Long, String), Unit] = new Recent

  /**
   * The memory overhead with which the work would have stayed native, or zero if memory was not the cause.
   */
  def sufficientOverhead(leftover: Leftover): Long =
    if (leftover.getLackedMemory) MemoryBudget.overheadFor(leftover.getSufficientCap) else 0

  def causeOf(leftover: Leftover): String =
    if (leftover.getLackedMemory) NetUses.Memory else NetUses.Unreadable

  private def kindOf(leftover: Leftover): Kind =
    if (leftover.getLackedMemory) Kind.Memory else Kind.Unreadable

  /** For work that iceberg-java must not be given. */
  def misread(leftover: Leftover, what: String): IcekeelException = {
    val advice = MemoryBudget.advice(sufficientOverhead(leftover))
    new IcekeelException(
      kindOf(leftover),
      s"${leftover.getCause}$advice. iceberg-java cannot go on, since it misreads $what")
  }

  /** Runs iceberg-java on what was left. If it fails too, the error shows both causes. */
  def inJava[T](leftover: Leftover, asUser: ActingUser)(call: => T): T =
    try asUser(call)
    catch {
      case NonFatal(failure) if !SparkInternals.taskIsOver() =>
        val both = new IcekeelException(
          kindOf(leftover),
          s"${leftover.getCause}. iceberg-java then failed too: ${Secrets.hide(failure.toString)}")
        both.addSuppressed(failure)
        throw both
    }
}
