package io.icekeel.report

/** The bytes that went by one route, and the time of the tasks that mostly took it. */
final case class Traffic(bytes: Long = 0, millis: Long = 0) {
  def +(other: Traffic): Traffic = Traffic(bytes + other.bytes, millis + other.millis)
}

/** What some tasks did with one table. */
final case class Usage(
    direct: Traffic = Traffic(),
    bridge: Traffic = Traffic(),
    java: Traffic = Traffic(),
    tasksVerified: Long = 0,
    differences: Long = 0) {
  def +(other: Usage): Usage = Usage(
    direct + other.direct,
    bridge + other.bridge,
    java + other.java,
    tasksVerified + other.tasksVerified,
    differences + other.differences)

  def byRoute: Seq[(String, Traffic)] = Seq("direct" -> direct, "bridge" -> bridge, "java" -> java)

  def bytes: Long = byRoute.map(_._2.bytes).sum
}

/** `cause` says why iceberg-java did work on the table. It is empty where it did none. */
final case class Account(table: String, cause: String)

final class Usages extends Totals[Account, Usage] {
  override protected def sum(first: Usage, second: Usage): Usage = first + second

  override protected def ofOtherTables(key: Account): Account = key.copy(table = Report.OtherTables)

  override protected def empty: Usages = new Usages
}
