package io.icekeel.read

import io.icekeel.functions.{KeyTests, SubqueryValue}
import io.icekeel.join.RuntimeFilter
import io.icekeel.proto
import io.icekeel.pipeline.{FilterStage, GeneratedCode, Stage}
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
 *   the places of the scan's columns that the stages take, if not all
 * @param isSample
 *   whether it only samples keys, and so is not verified
 * @param isStream
 *   whether it reads a micro-batch, which Iceberg plans with no filter and all columns
 * @param findsChanges
 *   whether it reads the tasks of a copy-on-write statement, which carry no filter
 * @param runtimeFilters
 *   what [[RuntimeFiltering]] turns into tests, as the scan starts to run
 * @param skipping
 *   tests over the scan's columns that rule out row groups and pages, and no single rows
 * @param files
 *   the only ones that can hold a wanted row
 * @param wholeStage
 *   Spark's operators for all of `stages`, where it would have generated code for them
 */
final case class ScanWork(
    stages: Seq[Stage] = Nil,
    skipsPages: Boolean = false,
    limit: Option[Int] = None,
    top: Option[TopRows] = None,
    columns: Option[Seq[Int]] = None,
    isSample: Boolean = false,
    isStream: Boolean = false,
    findsChanges: Boolean = false,
    @transient runtimeFilters: Seq[RuntimeFilter] = Nil,
    skipping: Seq[proto.Expression] = Nil,
    files: Option[FileChoice] = None,
    @transient wholeStage: Option[WholeStageCodegenExec] = None) {

  /** With the values that its subqueries have by now. */
  def settled: ScanWork = copy(stages = stages.map {
    case filter: FilterStage => filter.settled
    case other => other
  })

  /** The conjuncts that may rule out rows early, and that Iceberg has not been told of. */
  def unseenConjuncts: Seq[proto.Expression] = skipping ++ stages.headOption.toSeq.flatMap {
    case filter: FilterStage if skipsPages =>
      filter.conjuncts
        .zip(filter.native)
        .filter(test => isStream || findsChanges || SubqueryValue.isIn(test._1))
        .map(_._2)
    case _ => Nil
  }

  /** Of the bits in its filters. */
  def bulkBytes: Long = stages.collect { case filter: FilterStage =>
    filter.native.map(KeyTests.bulkBytes).sum
  }.sum

  /** Call it on the driver, as the scan starts to run. */
  def inSpark(): StagesInSpark = new StagesInSpark(stages, columns, wholeStage.map(GeneratedCode.of))

  /** Equal for equal work, whatever ids Spark has given the columns. */
  def identity: Product =
    (stages.map(_.identity), skipsPages, limit, top.map(_.native), columns, runtimeFilters.map(_.identity))

  def texts: Seq[String] =
    runtimeFilters.map(filter => RuntimeFilter.describe(filter.keys)) ++ stages.map(_.describe) ++ top.map(
      _.description) ++ limit.map(rows => s"IcekeelLimit($rows)")
}
