package io.icekeel.planner

import io.icekeel.feed.FeedTerms
import io.icekeel.report.Outcome
import io.icekeel.rowlevel.PositionsWrite
import io.icekeel.write.{AcceptedWrite, IcekeelStreamingWrite, IcekeelWrite, WriteJob}
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.datasources.v2._
import org.apache.spark.sql.execution.streaming.sources.MicroBatchWrite

/** What Spark's exec of a native write holds. It has a `feeding` if it can be handed batches. */
private final case class NativeWrite(outcome: Outcome, feeding: Option[Feeding], isStream: Boolean)

private object NativeWrite {
  def of(plan: SparkPlan): Option[NativeWrite] = {
    def fed(outcome: Outcome, job: WriteJob, isStream: Boolean): NativeWrite = {
      val feeding =
        Some(new Feeding(outcome, FeedTerms(job.library, job.memory, job.net, job.verified))).filter(_ =>
          job.rowSchema.size == plan.children.head.output.size)
      NativeWrite(outcome, feeding, isStream)
    }
    plan match {
      case exec: V2ExistingTableWriteExec =>
        Some(PositionsWrite.within(exec.write)).collect {
          // Unless it is a rewrite's, `ReplaceDataExec` looks into each row.
          case write: IcekeelWrite if !exec.isInstanceOf[ReplaceDataExec] || write.check.nonEmpty =>
            fed(write.outcome, write.job, isStream = false)
          case write: AcceptedWrite => NativeWrite(write.outcome, None, isStream = false)
        }
      case exec: WriteToDataSourceV2Exec =>
        Some(exec.batchWrite)
          .collect { case microBatch: MicroBatchWrite => microBatch.writeSupport }
          .collect { case write: IcekeelStreamingWrite => fed(write.outcome, write.job, isStream = true) }
      case _ => None
    }
  }
}
