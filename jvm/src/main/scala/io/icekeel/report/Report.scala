package io.icekeel.report

import java.util.WeakHashMap

import scala.collection.mutable

import io.icekeel.memory.MemoryBudget
import io.icekeel.storage.Secrets
import org.apache.spark.SparkContext
import org.apache.spark.scheduler.{SparkListener, SparkListenerApplicationEnd}
import org.slf4j.LoggerFactory

/** Counts the scans and writes that one application has run. */
final class Report {
  import Outcome._
  import Report._

  val netUses: NetUses = new NetUses

  private val totals: Tally[String] = new Tally
  private val fallbacks: Tally[(String, String)] = new Tally
  private val rewrites: mutable.Map[Boolean, Long] = mutable.Map.empty[Boolean, Long].withDefaultValue(0)

  def record(outcome: Outcome): Unit = synchronized {
    for (isRewrite <- outcome.isRewrite) rewrites(isRewrite) += 1
    outcome.route match {
      case _: Native => totals.add(WereNative, outcome.work)
      case _: ExplainOnly => totals.add(WouldBeNative, outcome.work)
      case fallback: FellBack =>
        totals.add(WereDeclined, outcome.work)
        val table = shown(outcome.table)
        for (rule <- fallback.rules.distinct) {
          val hasRoom = fallbacks.counts.size < MaxLines || fallbacks.counts.contains((rule, table))
          fallbacks.add((rule, if (hasRoom) table else OtherTables), outcome.work)
        }
    }
  }

  def text: String = synchronized {
    val summary =
      Seq(WereNative, WouldBeNative, WereDeclined).map(label => s"  $label: ${totals.describe(label)}")
    val details = fallbacks.counts.keys.toSeq.sorted.map { case key @ (rule, table) =>
      s"    $rule, $table: ${fallbacks.describe(key)}"
    }
    val changes = Some(s"  copy-on-write statements: rewritten=${rewrites(true)} kept=${rewrites(false)}")
      .filter(_ => rewrites.nonEmpty)
    ("Icekeel report" +: (summary ++ details ++ changes ++ netLines)).mkString("\n")
  }

  private def netLines: Seq[String] = {
    def counts(totals: Map[NetUses.Key, NetUses.Total]): String = {
      def uses(work: Work): Long = totals.iterator.filter(_._1.work == work.plural).map(_._2.uses).sum
      s"splits=${uses(Scan)} writers=${uses(Write)}"
    }
    val all = netUses.value
    val details = all.groupBy { case (key, _) => (key.cause, key.table) }.toSeq.sortBy(_._1).map {
      case ((cause, table), totals) =>
        s"    $cause, $table: ${counts(totals)}${MemoryBudget.advice(totals.values.map(_.sufficientOverhead).max)}"
    }
    if (all.isEmpty) Nil else s"  finished by iceberg-java: ${counts(all)}" +: details
  }
}

object Report {
  private[report] val MaxLines: Int = 1000
  private[report] val OtherTables: String = "(other tables)"
  private val WereNative: String = "native"
  private val WouldBeNative: String = "would have been native"
  private val WereDeclined: String = "fell back"

  private val reports: WeakHashMap[SparkContext, Report] = new WeakHashMap

  def shown(table: String): String = Secrets.hide(table).replaceAll("\\p{Cntrl}", " ")

  /** It goes to the log when the application ends. */
  def of(application: SparkContext): Report = reports.synchronized {
    reports.computeIfAbsent(
      application,
      _ => {
        val report = new Report
        application.register(report.netUses)
        application.addSparkListener(new LogAtEnd(report))
        report
      })
  }

  private final class LogAtEnd(report: Report) extends SparkListener {
    override def onApplicationEnd(end: SparkListenerApplicationEnd): Unit =
      LoggerFactory.getLogger(classOf[Report]).info(report.text)
  }

  private final class Tally[K] {
    val counts: mutable.Map[K, Map[Outcome.Work, Long]] = mutable.Map.empty

    private def count(key: K, work: Outcome.Work): Long = counts.get(key).flatMap(_.get(work)).getOrElse(0L)

    def add(key: K, work: Outcome.Work): Unit =
      counts(key) = counts.getOrElse(key, Map.empty[Outcome.Work, Long]).updated(work, count(key, work) + 1)

    def describe(key: K): String =
      Seq(Outcome.Scan, Outcome.Write).map(work => s"${work.plural}=${count(key, work)}").mkString(" ")
  }
}
