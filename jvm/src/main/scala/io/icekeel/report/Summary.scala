package io.icekeel.report

final case class Counts(scans: Long = 0, writes: Long = 0) {
  def +(other: Counts): Counts = Counts(scans + other.scans, writes + other.writes)
}

object Counts {
  def of(work: Outcome.Work, count: Long = 1): Counts =
    if (work == Outcome.Scan) Counts(scans = count) else Counts(writes = count)
}

/** The report at one moment. Its text, its JSON and its page in Spark's UI all show this. */
final case class Summary(
    native: Counts,
    wouldBeNative: Counts,
    fellBack: Counts,
    metadataTables: Counts,
    fallbacks: Seq[Summary.Line],
    rewritten: Long,
    keptFromRewrite: Long,
    net: Seq[Summary.Line],
    tables: Seq[Summary.Table],
    advice: Seq[Advice])

object Summary {

  /** `sufficientOverhead` is zero unless memory was the cause. */
  final case class Line(cause: String, table: String, counts: Counts, sufficientOverhead: Long = 0)

  final case class Table(name: String, usage: Usage, netUses: Long)
}
