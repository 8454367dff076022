package io.icekeel.dev

import java.util.concurrent.{ConcurrentHashMap, ConcurrentLinkedQueue}

import scala.jdk.CollectionConverters._

import org.apache.spark.scheduler.{SparkListener, SparkListenerEvent, SparkListenerTaskEnd}
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.execution.SparkPlanInfo
import org.apache.spark.sql.execution.ui.{
  SparkListenerSQLAdaptiveExecutionUpdate,
  SparkListenerSQLExecutionStart
}

/** What Spark's SQL tab would show of some statements, nested executions included. */
final case class SqlTab(nodes: Seq[String], metrics: Map[String, Long]) {
  def text: String = nodes.mkString("\n")

  def has(name: String): Boolean = nodes.exists(_.contains(name))

  def fallbacks: Seq[String] = SqlTab.fallbacksIn(text)

  /** Summed over all tasks. */
  def metric(name: String): Long = metrics.getOrElse(name, 0L)

  def bytesRead: Long = metric("internal.metrics.input.bytesRead")

  def tasksPastCap: Long = metric("tasks left to Java at the memory cap")

  /** How often a task went on with iceberg-java, or with Spark's own shuffle or sort. */
  def netUses: Long =
    metric("splits left to Java at the memory cap") + metric("splits left to Java as unreadable") +
      metric("writers left to Java at the memory cap") + metric("tasks left to Spark at the memory cap")

  def filesResent: Long = metric("files sent again by the bridge")

  def bytesDirect: Long =
    metric("bytes read by the direct route") + metric("bytes written by the direct route")

  def bytesBridged: Long = metric("bytes read by the bridge") + metric("bytes written by the bridge")
}

object SqlTab {
  def fallbacksIn(plan: String): Seq[String] = "IcekeelFallback\\[[^]]*]".r.findAllIn(plan).toSeq.distinct

  def during[T](spark: SparkSession)(body: => T): (T, SqlTab) = {
    val seen = new ConcurrentLinkedQueue[SparkPlanInfo]
    val metrics = new ConcurrentHashMap[String, Long]
    val listener = new SparkListener {
      override def onTaskEnd(end: SparkListenerTaskEnd): Unit =
        for (metric <- end.taskInfo.accumulables; name <- metric.name;
          value <- metric.update.collect { case n: Long => n })
          metrics.merge(name, value, _ + _)

      override def onOtherEvent(event: SparkListenerEvent): Unit = event match {
        case start: SparkListenerSQLExecutionStart => seen.add(start.sparkPlanInfo)
        case update: SparkListenerSQLAdaptiveExecutionUpdate => seen.add(update.sparkPlanInfo)
        case _ =>
      }
    }
    def lines(node: SparkPlanInfo): Seq[String] = node.simpleString +: node.children.flatMap(lines)
    ListenerBus.drain(spark.sparkContext)
    spark.sparkContext.addSparkListener(listener)
    try {
      val result = body
      ListenerBus.drain(spark.sparkContext)
      (result, SqlTab(seen.asScala.toSeq.flatMap(lines).distinct, metrics.asScala.toMap))
    } finally spark.sparkContext.removeSparkListener(listener)
  }
}
