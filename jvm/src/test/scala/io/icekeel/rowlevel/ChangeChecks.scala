package io.icekeel.rowlevel

import scala.jdk.CollectionConverters._

import io.icekeel.dev.SqlTab
import io.icekeel.support.LayoutChecks
import munit.Location

abstract class ChangeChecks extends LayoutChecks {
  val Advised: String = "spark.sql.iceberg.advisory-partition-size"

  def modes(mode: String): Seq[(String, Any)] =
    Seq("delete", "update", "merge").map(command => s"write.$command.mode" -> mode)

  /** Runs `statement` on both twins. They must end with the same rows, and have lost the same files. */
  def changeBoth(twins: Twins)(statement: String => String)(implicit at: Location): SqlTab = {
    val tab = watch(sql(statement(twins.ours)))
    assertNativeScans(tab)
    byJava(statement(twins.java))
    assertSamePartitions(twins)
    assertEquals(summaryOf(twins.ours), summaryOf(twins.java))
    tab
  }

  def rewriteBoth(twins: Twins)(statement: String => String)(implicit at: Location): SqlTab = {
    val tab = changeBoth(twins)(statement)
    assertMentions(tab.text, "IcekeelRewrite", "IcekeelBatchHandoff")
    tab
  }

  private def summaryOf(table: String): Any = {
    val snapshot = iceberg(table).currentSnapshot
    val counts = snapshot.summary.asScala.filter { case (key, _) =>
      key.matches("spark.merge-into.*|.*-records|.*-position-deletes|changed-partition-count")
    }
    (snapshot.operation, counts.toSeq.sorted)
  }

  def shuffled(tab: SqlTab): Long = tab.metric("internal.metrics.shuffle.write.recordsWritten")
}
