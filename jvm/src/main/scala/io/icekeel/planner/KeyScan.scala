package io.icekeel.planner

import io.icekeel.feed.{PickExec, ScanBatchesExec}
import io.icekeel.functions.Expressions
import io.icekeel.functions.Expressions.allOf
import io.icekeel.pipeline.{FilterStage, ProjectStage}
import io.icekeel.read.NativeRowsExec
import org.apache.spark.sql.catalyst.expressions.{Alias, AttributeSet, Expression}
import org.apache.spark.sql.execution.SparkPlan

/**
 * Spark samples range keys by running a shuffle's whole input once more. A native scan can read the keys
 * alone.
 */
private object KeyScan {

  /** Gives rows of `keys`, for the rows of `plan`. */
  def of(keys: Seq[Expression], plan: SparkPlan): Option[SparkPlan] = plan match {
    case pick: PickExec => of(keys.map(Inlined(pick.columns)), pick.child)
    case ScanBatchesExec(NativeScanExec(source)) if source.scan.refusal.isEmpty => narrowed(keys, source)
    case _ => None
  }

  private def narrowed(keys: Seq[Expression], source: NativeScanExec): Option[SparkPlan] = {
    val stages = source.scan.work.stages
    val conjuncts = stages.collect { case filter: FilterStage => filter.conjuncts }.flatten
    val values =
      stages
        .collect { case project: ProjectStage => Inlined(project.columns) }
        .foldRight(keys)((inlined, later) => later.map(inlined))
    val (scanned, needed) =
      (stages.headOption.fold(source.exec.output)(_.input), AttributeSet(values ++ conjuncts))
    val (input, places) = scanned.zipWithIndex.filter(column => needed.contains(column._1)).unzip
    for {
      native <- allOf(conjuncts.map(new Expressions(input).value)).toOption
      project <- ProjectStage.of(input, values.map(Alias(_, "key")())).toOption
      filter = Seq(FilterStage(input, conjuncts, native, input)).filter(_ => conjuncts.nonEmpty)
      work = source.scan.work.copy(
        stages = filter :+ project,
        columns = Some(source.scan.work.columns.fold(places)(earlier => places.map(earlier))),
        runtimeFilters = Nil,
        isSample = true)
    } yield NativeRowsExec(source.withWork(work, project.output))
  }
}
