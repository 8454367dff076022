package io.icekeel.read

import scala.collection.compat._

import io.icekeel.iceberg.Iceberg
import io.icekeel.pipeline.{FilterStage, GeneratedCode}
import io.icekeel.report.Outcome
import io.icekeel.spark.SparkInternals
import org.apache.spark.sql.connector.read.Scan

/** Turns a scan's runtime filters into tests of its files, row groups, pages and rows. */
private object RuntimeFiltering {

  /** Call it on the driver, as the scan starts to run. */
  def apply(job: ScanJob, iceberg: Scan, outcome: Outcome): ScanWork = {
    val work = job.work.settled
    // A verified scan must give just the rows that pass its tests.
    val filters =
      work.runtimeFilters.map(filter => filter.copy(isFirm = filter.isFirm || job.verification.nonEmpty))
    val attempts = filters.map(_.tests(job.terms.memory.ofExecutor.runtimeFilterBytes / filters.size))
    for (attempt <- attempts; why <- attempt.left) outcome.noteKept("runtime filter", why)
    val tests = attempts.flatMap(_.toOption)
    if (tests.isEmpty) work
    else {
      val columns = filters.head.columns
      val (own, later) = work.stages.headOption
        .collect { case filter: FilterStage => (filter, work.stages.tail) }
        .getOrElse((FilterStage(columns, Nil, Nil, columns), work.stages))
      val ofRows = tests.flatMap(_.ofRows)
      val stages = own.copy(
        conjuncts = own.conjuncts ++ ofRows.map(_._1),
        native = own.native ++ ofRows.map(_._2)) +: later
      val ofFiles = tests.flatMap(_.ofFiles)
      work.copy(
        stages = stages,
        skipsPages = true,
        skipping = tests.flatMap(_.skipping),
        files = Option
          .when(ofFiles.nonEmpty)(Iceberg.of(iceberg).filesWith(iceberg, ofFiles))
          .flatten
          .map(new FileChoice(_)),
        wholeStage = work.wholeStage.flatMap(SparkInternals.inSessionOf(_, () => GeneratedCode.plan(stages)))
      )
    }
  }
}
