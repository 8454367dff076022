package io.icekeel.report

import java.util.WeakHashMap

import scala.collection.mutable

import io.icekeel.storage.Secrets
import org.apache.spark.SparkContext
import org.apache.spark.scheduler.{SparkListener, SparkListenerApplicationEnd}
import org.apache.spark.ui.IcekeelTab
import org.slf4j.LoggerFactory

/** Counts the scans and writes that one application has run, and what their tasks did. */
final class Report {
  import Outcome._
  import Report._

  val netUses: NetUses = new NetUses
  val usages: Usages = new Usages

  private var (native, wouldBeNative, fellBack, metadataTables): (Counts, Counts, Counts, Counts) =
    (Counts(), Counts(), Counts(), Counts())
  private var (rewritten, keptFromRewrite): (Long, Long) = (0L, 0L)
  private val fallbacks: mutable.Map[Account, Counts] = mutable.Map.empty
  private val actions: mutable.Map[Account, String] = mutable.Map.empty

  def record(outcome: Outcome): Unit = synchronized {
    val one = Counts.of(outcome.work)
    outcome.route match {
      case _: Native =>
        native += one
        for (isRewrite <- outcome.isRewrite) if (isRewrite) rewritten += 1 else keptFromRewrite += 1
      case _: ExplainOnly => wouldBeNative += one
      case declined: FellBack if declined.isMetadataTable => metadataTables += one
      case declined: FellBack =>
        fellBack += one
        if (actions.size < MaxLines) actions.getOrElseUpdate(outcome.account, declined.action)
        for (rule <- declined.rules) {
          val wanted = outcome.account.copy(cause = rule)
          val key =
            if (fallbacks.size < MaxLines || fallbacks.contains(wanted)) wanted
            else wanted.copy(table = OtherTables)
          fallbacks(key) = fallbacks.getOrElse(key, Counts()) + one
        }
    }
  }

  def summary: Summary = synchronized {
    def inOrder(lines: Iterable[Summary.Line]): Seq[Summary.Line] =
      lines.toSeq.sortBy(line => (line.cause, line.table))
    val (uses, used) = (netUses.value.toSeq, usages.value)
    val net = uses.groupBy { case (key, _) => Account(key.table, key.cause) }.map { case (account, same) =>
      val counts = same.map { case (key, total) => Counts.of(key.work, total.uses) }.reduce(_ + _)
      Summary.Line(account.cause, account.table, counts, same.map(_._2.sufficientOverhead).max)
    }
    val usesOfTable = uses.groupBy(_._1.table).withDefaultValue(Nil)
    val tables = used.groupBy(_._1.table).map { case (table, same) =>
      Summary.Table(table, same.values.reduce(_ + _), usesOfTable(table).map(_._2.uses).sum)
    }
    Summary(
      native,
      wouldBeNative,
      fellBack,
      metadataTables,
      inOrder(fallbacks.map { case (account, counts) => Summary.Line(account.cause, account.table, counts) }),
      rewritten,
      keptFromRewrite,
      inOrder(net),
      tables.toSeq.sortBy(table => (-table.usage.bytes, table.name)),
      Advice.from(used, actions.toMap, net.map(_.sufficientOverhead).foldLeft(0L)(_ max _))
    )
  }

  def text: String = ReportText.of(summary)
}

object Report {
  private[report] val MaxLines: Int = 1000
  private[report] val OtherTables: String = "(other tables)"

  private val reports: WeakHashMap[SparkContext, Report] = new WeakHashMap

  def shown(table: String): String = Secrets.hide(table).replaceAll("[\\p{Cc}\\p{Zl}\\p{Zp}]", " ")

  /** It gets a tab in Spark's UI, and goes to the log when the application ends. */
  def of(application: SparkContext): Report = reports.synchronized {
    reports.computeIfAbsent(
      application,
      _ => {
        val report = new Report
        application.register(report.netUses)
        application.register(report.usages)
        application.addSparkListener(new LogAtEnd(report))
        IcekeelTab.attach(application, report)
        report
      }
    )
  }

  private final class LogAtEnd(report: Report) extends SparkListener {
    override def onApplicationEnd(end: SparkListenerApplicationEnd): Unit =
      LoggerFactory.getLogger(classOf[Report]).info(report.text)
  }
}
