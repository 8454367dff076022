package io.icekeel.planner

import io.icekeel.pipeline.Stage
import io.icekeel.report.Outcome
import org.apache.spark.sql.catalyst.expressions.{Attribute, NamedExpression}
import org.apache.spark.sql.execution.{SparkPlan, WholeStageCodegenExec}

/** A native scan or join, as something that an aggregate can be put on. */
private trait Upstream {

  /** Where to note why work stays with Spark. */
  def outcome: Outcome

  def output: Seq[Attribute]

  /** Those that the aggregate's would follow in one pipeline. */
  def stages: Seq[Stage]

  def whyNotAggregated: Option[String]

  /** `all` begin with `stages`. `keys` are the first of `columns`, as expressions over `output`. */
  def aggregated(
      all: Seq[Stage],
      wholeStage: Option[WholeStageCodegenExec],
      keys: Seq[NamedExpression],
      columns: Seq[Attribute]): SparkPlan
}
