package io.icekeel.gate

/**
 * One reason to leave work to iceberg-java. `check` returns a sentence that says what was found and what the
 * user can do about it. `doc` goes into `docs/fallback-rules.md`.
 */
final case class Rule[-S](id: String, doc: String)(check: S => Option[String]) {
  def apply(subject: S): Option[Reason] = check(subject).map(Reason(id, _))
}

final case class Reason(rule: String, sentence: String) {

  /** A name from the user's table cannot end the list or pass for another reason. */
  override def toString: String =
    s"$rule: ${sentence.replace(';', ',').replace('[', '(').replace(']', ')').replaceAll("\\p{Cntrl}", " ")}"
}

/** @param exempt whether strict mode lets it pass */
final case class Fallback(table: String, reasons: Seq[Reason], exempt: Boolean = false) {
  def rules: Seq[String] = reasons.map(_.rule).distinct

  override def toString: String = reasons.mkString("IcekeelFallback[", "; ", "]")
}
