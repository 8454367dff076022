package io.icekeel.report

import io.icekeel.Settings
import io.icekeel.memory.MemoryBudget

/** One change, and the bytes that iceberg-java moved for want of it. */
final case class Advice(bytes: Long, cause: String, tables: Seq[String], action: String)

object Advice {
  val DryRun: String = "dry run"
  val Difference: String = "difference"
  val Executor: String = "executor"

  private val MostChanges: Int = 5

  /** `declined` has the action for each of the gate's verdicts. One action can serve many tables. */
  private[report] def from(
      usages: Map[Account, Usage],
      declined: Map[Account, String],
      overhead: Long): Seq[Advice] = {
    def actionFor(account: Account): String = account.cause match {
      case DryRun => s"nothing else stands in the way, so unset ${Settings.ExplainOnly.key}"
      case NetUses.Memory => "tasks reached the cap on native memory" + MemoryBudget.advice(overhead)
      case NetUses.Unreadable =>
        "Icekeel could not decode some files, so rewrite those that the executors' logs name"
      case Executor => "some executors could not work natively, so see to the cause in their logs"
      case Difference => "verification found a difference, so report what the executors' logs say to Icekeel"
      case _ => declined.getOrElse(account, "see the reasons in the plans of these tables")
    }
    usages.toSeq
      .filter { case (_, usage) => usage.java.bytes > 0 }
      .groupBy { case (account, _) => (account.cause, actionFor(account)) }
      .map { case ((cause, action), same) =>
        Advice(same.map(_._2.java.bytes).sum, cause, same.sortBy(-_._2.java.bytes).map(_._1.table), action)
      }
      .toSeq
      .sortBy(advice => (-advice.bytes, advice.cause))
      .take(MostChanges)
  }
}
