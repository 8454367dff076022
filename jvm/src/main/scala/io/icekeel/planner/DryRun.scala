package io.icekeel.planner

import io.icekeel.Settings
import io.icekeel.feed.StagesExec
import io.icekeel.gate.Gate
import io.icekeel.read.{DeclinedScan, IcekeelScan}
import io.icekeel.report.Outcome
import io.icekeel.spark.SparkLine
import io.icekeel.write.DeclinedWrite
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec
import org.apache.spark.sql.execution.datasources.v2.{
  DataSourceV2ScanExecBase,
  V2ExistingTableWriteExec,
  V2TableWriteExec
}

/**
 * Finds out what would have been native. It runs the real pass on a copy of the plan that has the withheld
 * scans, and keeps nothing of the copy but its texts.
 */
private object DryRun {

  /** These only carry batches from one step to the next. */
  private val Plumbing: Set[String] = Set("IcekeelBatches", "IcekeelColumnarToRow", "IcekeelKeys")

  /** Spark's exec of the write that a dry run has withheld. */
  def withheldWrite(plan: SparkPlan): Option[SparkPlan] = for {
    exec <- Some(plan).collect { case exec: V2ExistingTableWriteExec => exec }
    native <- Some(exec.write).collect { case declined: DeclinedWrite => declined.withheld }.flatten
  } yield SparkLine.swapArgument[SparkPlan](exec, exec.write, native)

  def rehearse(plan: SparkPlan): Unit = plan match {
    case _ if !Settings.ExplainOnly.get(plan.conf) =>
    case write: V2TableWriteExec => rehearse(write.query)
    // It has had its turn as it was made.
    case _: AdaptiveSparkPlanExec =>
    case query =>
      val feeding = Feeding.above(query).filter(_.outcome.isDryRun)
      val outcomes = query.collectLeaves().flatMap(withheldScan).map(_.outcome) ++ feeding.map(_.outcome)
      val fresh = outcomes.filter(_.rehearsed.isEmpty)
      if (fresh.nonEmpty) {
        // A dry run must never be what fails a statement.
        val steps =
          Gate.attempt(stepsOf(NativePass.inOneGo(withNativeScans(query.clone()), feeding), feeding))
        for (outcome <- fresh) {
          for (failure <- steps.left; reason <- failure) outcome.noteKept("dry run", reason.sentence)
          outcome.rehearsed = Some(steps.getOrElse(Nil).collect { case (`outcome`, text) => text })
        }
      }
  }

  private def withheldScan(plan: SparkPlan): Option[IcekeelScan] = Some(plan)
    .collect { case exec: DataSourceV2ScanExecBase => exec.scan }
    .collect { case declined: DeclinedScan => declined.withheld }
    .flatten

  /** By copying, since Spark takes two execs of one stream for equal. */
  private def withNativeScans(plan: SparkPlan): SparkPlan = (plan, withheldScan(plan)) match {
    case (exec: DataSourceV2ScanExecBase, Some(native)) =>
      InPlaceOf.only(exec)(SparkLine.swapArgument[SparkPlan](exec, exec.scan, native))
    case _ => plan.mapChildren(withNativeScans)
  }

  /** From the leaves up. A step goes with the first native scan under it, or else with the write. */
  private def stepsOf(plan: SparkPlan, feeding: Option[Feeding]): Seq[(Outcome, String)] = {
    val texts = plan match {
      case NativeScanExec(source) => source.scan.work.texts
      case staged: StagesExec => staged.work.stages.map(_.describe)
      case _ => Seq(plan.nodeName).filter(name => name.startsWith("Icekeel") && !Plumbing(name))
    }
    def owner: Option[Outcome] =
      NativeScanExec.allUnder(plan).map(_.outcome).find(_ => true).orElse(feeding.map(_.outcome))
    plan.children.flatMap(stepsOf(_, feeding)) ++ texts.flatMap(text => owner.map((_, text)))
  }
}
