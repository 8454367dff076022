package io.icekeel.report

/** A scan uses the net once for each split, and a write once for each task. */
final class NetUses extends Totals[NetUses.Key, NetUses.Total] {
  override protected def sum(first: NetUses.Total, second: NetUses.Total): NetUses.Total =
    NetUses.Total(first.uses + second.uses, first.sufficientOverhead.max(second.sufficientOverhead))

  override protected def ofOtherTables(key: NetUses.Key): NetUses.Key = key.copy(table = Report.OtherTables)

  override protected def empty: NetUses = new NetUses
}

object NetUses {
  val Memory: String = "memory"
  val Unreadable: String = "unreadable"

  final case class Key(cause: String, table: String, work: Outcome.Work)

  final case class Total(uses: Long, sufficientOverhead: Long)
}
