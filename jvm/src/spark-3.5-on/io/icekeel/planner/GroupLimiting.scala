package io.icekeel.planner

import io.icekeel.proto
import io.icekeel.proto.GroupLimit.Numbering
import org.apache.spark.sql.catalyst.expressions.{Left => _, Right => _, _}
import org.apache.spark.sql.catalyst.optimizer.NormalizeNaNAndZero
import org.apache.spark.sql.execution.{ProjectExec, SortExec, SparkPlan}
import org.apache.spark.sql.execution.window.WindowGroupLimitExec
import org.apache.spark.sql.types.{DoubleType, FloatType}

/**
 * Under a filter on a window's rank, Spark sorts each task's rows and keeps the first of each group. Over a
 * native scan the sort is native, and drops the others itself. Spark's operator stays, for a sort that Spark
 * has to finish.
 */
private object GroupLimiting {
  def fused(operator: SparkPlan): SparkPlan = operator match {
    case limit: WindowGroupLimitExec => limited(limit)
    case _ => operator
  }

  private def limited(limit: WindowGroupLimitExec): SparkPlan = limit.child match {
    case sort: SortExec if !sort.global =>
      scanUnder(sort.child).fold[SparkPlan](limit) { source =>
        val attempt = for {
          _ <- source.scan.refusal.orElse(refusal(limit, sort)).toLeft(())
          numbering <- numberingOf(limit.rankLikeFunction).toRight("its ranking function is not native")
          native <- new Feeding(source.scan.outcome, source.scan.feedTerms).native(sort)
          first = proto.GroupLimit.newBuilder.setGroupKeys(limit.partitionSpec.size).setRanks(limit.limit)
        } yield native.copy(limit = Some(first.setNumbering(numbering).build))
        attempt.left.foreach(source.scan.outcome.noteKept("sort", _))
        attempt.fold(_ => limit, native => limit.withNewChildren(Seq(InPlaceOf(sort)(native))))
      }
    case _ => limit
  }

  private def scanUnder(plan: SparkPlan): Option[NativeScanExec] = plan match {
    case project: ProjectExec => scanUnder(project.child)
    case _ => NativeScanExec.unapply(plan)
  }

  private def refusal(limit: WindowGroupLimitExec, sort: SortExec): Option[String] = {
    val isPlain = limit.orderSpec.nonEmpty && sort.sortOrder.forall(key => isColumn(key.child)) &&
      sort.sortOrder.corresponds(limit.requiredChildOrdering.head)(_.semanticEquals(_))
    if (!isPlain) Some("it is not by the columns of a window")
    // Spark sorts the two zeros together, and then tells them apart.
    else if (limit.partitionSpec.exists(key =>
        key.isInstanceOf[Attribute] && Seq(FloatType, DoubleType).contains(key.dataType)))
      Some("a window is partitioned by floats as they are stored")
    else None
  }

  /** The library is never in doubt about such a key. */
  private def isColumn(key: Expression): Boolean = key match {
    case KnownFloatingPointNormalized(NormalizeNaNAndZero(column)) => isColumn(column)
    case _ => key.isInstanceOf[Attribute]
  }

  private def numberingOf(function: Expression): Option[Numbering] = Some(function).collect {
    case _: RowNumber => Numbering.NUMBERING_ROW_NUMBER
    case _: Rank => Numbering.NUMBERING_RANK
    case _: DenseRank => Numbering.NUMBERING_DENSE_RANK
  }
}
