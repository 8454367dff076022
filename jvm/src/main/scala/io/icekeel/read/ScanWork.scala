package io.icekeel.read

import io.icekeel.pipeline.{GeneratedCode, Stage}
import org.apache.spark.sql.execution.WholeStageCodegenExec

/**
 * What the planner's pass has given a native scan to do.
 *
 * @param skipsPages
 *   whether Iceberg's filter may rule out pages, and not only row groups
 * @param limit
 *   how many rows Spark will take of each task, at most
 * @param top
 *   the order in which Spark will pick the first rows of those that pass `stages`
 * @param columns
 *   the places of the scan's columns that the stages take, if not all. Such a scan only samples keys.
 * @param wholeStage
 *   Spark's operators for all of `stages`, where it would have generated code for them
 */
final case class ScanWork(
    stages: Seq[Stage] = Nil,
    skipsPages: Boolean = false,
    limit: Option[Int] = None,
    top: Option[TopRows] = None,
    columns: Option[Seq[Int]] = None,
    @transient wholeStage: Option[WholeStageCodegenExec] = None) {

  /** Call it on the driver, as the scan starts to run. */
  def inSpark(): StagesInSpark = new StagesInSpark(stages, columns, wholeStage.map(GeneratedCode.of))

  /** Equal for equal work, whatever ids Spark has given the columns. */
  def identity: Product = (stages.map(_.operator), skipsPages, limit, top.map(_.native), columns)

  def texts: Seq[String] =
    stages.map(_.describe) ++ top.map(_.description) ++ limit.map(rows => s"IcekeelLimit($rows)")
}
