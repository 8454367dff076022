package io.icekeel.dev

import java.util.concurrent.ConcurrentLinkedQueue

import scala.jdk.CollectionConverters._

import org.apache.spark.scheduler.{SparkListener, SparkListenerEvent}
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.execution.SparkPlanInfo
import org.apache.spark.sql.execution.ui.{SparkListenerSQLAdaptiveExecutionUpdate, SparkListenerSQLExecutionStart}

/** What Spark's SQL tab would show of some statements, nested executions included. */
final case class SqlTab(nodes: Seq[String], executionIds: Seq[Long]) {
  def text: String = nodes.mkString("\n")

  def has(name: String): Boolean = nodes.exists(_.contains(name))

  def fallbacks: Seq[String] = nodes.flatMap("IcekeelFallback\\[[^]]*]".r.findFirstIn).distinct
}

object SqlTab {
  def during[T](spark: SparkSession)(body: => T): (T, SqlTab) = {
    val seen = new ConcurrentLinkedQueue[(Long, SparkPlanInfo)]
    val listener = new SparkListener {
      override def onOtherEvent(event: SparkListenerEvent): Unit = event match {
        case start: SparkListenerSQLExecutionStart => seen.add((start.executionId, start.sparkPlanInfo))
        case update: SparkListenerSQLAdaptiveExecutionUpdate => seen.add((update.executionId, update.sparkPlanInfo))
        case _ =>
      }
    }
    def lines(node: SparkPlanInfo): Seq[String] = node.simpleString +: node.children.flatMap(lines)
    ListenerBus.drain(spark.sparkContext)
    spark.sparkContext.addSparkListener(listener)
    try {
      val result = body
      ListenerBus.drain(spark.sparkContext)
      val (ids, plans) = seen.asScala.toSeq.unzip
      (result, SqlTab(plans.flatMap(lines).distinct, ids.distinct))
    } finally spark.sparkContext.removeSparkListener(listener)
  }
}
