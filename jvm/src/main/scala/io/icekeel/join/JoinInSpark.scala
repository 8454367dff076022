package io.icekeel.join

import io.icekeel.spark.PlanInTask
import org.apache.spark.SparkContext
import org.apache.spark.broadcast.Broadcast
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.execution.{FilterExec, ProjectExec, SortExec, SparkPlan}
import org.apache.spark.sql.execution.joins.{BroadcastHashJoinExec, SortMergeJoinExec}

/** Spark's own joins, for a task that has no library or no room. */
private final class JoinInSpark(join: NativeJoinExec, work: JoinWork) {
  import work.{build, probe}

  /** Takes the probe side's rows. */
  def broadcast(context: SparkContext, relation: Broadcast[AnyRef], isNullAware: Boolean): PlanInTask =
    PlanInTask.of(context, probe.columns) { inputs =>
      val (leftKeys, rightKeys) =
        join.buildFirst[Seq[Expression]](join.buildFirst(join.leftKeys, join.rightKeys)._1, probe.keys)
      val (left, right) = join.buildFirst(PlanInTask.BroadcastExec(build.input, relation), inputs.head)
      ProjectExec(
        work.output,
        BroadcastHashJoinExec(
          leftKeys,
          rightKeys,
          join.joinType,
          join.buildSide,
          join.condition,
          left,
          right,
          isNullAware))
    }

  /**
   * Takes the build side's rows, each with its flag, and then the probe side's. A row that was matched before
   * is not given as lone.
   */
  def merging(context: SparkContext): PlanInTask =
    PlanInTask.of(context, build.columns :+ build.wasMatched, probe.columns) { inputs =>
      def sorted(side: JoinSide, rows: SparkPlan): SparkPlan =
        SortExec(side.keys.map(SortOrder(_, Ascending)), global = false, rows)
      val isProbed = Alias(Literal(true), "isProbed")()
      val (leftKeys, rightKeys) = join.buildFirst(build.keys, probe.keys)
      val (left, right) =
        join.buildFirst(
          sorted(build, inputs.head),
          sorted(probe, ProjectExec(probe.columns :+ isProbed, inputs.last)))
      val merged = SortMergeJoinExec(leftKeys, rightKeys, join.joinType, join.condition, left, right)
      val isNew = Or(IsNotNull(isProbed.toAttribute), Not(build.wasMatched))
      ProjectExec(work.output, if (work.keepsLoneBuildRows) FilterExec(isNew, merged) else merged)
    }
}
