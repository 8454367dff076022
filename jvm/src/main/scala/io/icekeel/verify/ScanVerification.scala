package io.icekeel.verify

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.internal.SQLConf

/**
 * What a task needs to compare a scan with iceberg-java's.
 *
 * @param filter
 *   the conjuncts above the scan that either reader may have skipped rows for
 */
final case class ScanVerification(sample: Sample, columns: Seq[Attribute], filter: Seq[Expression])

object ScanVerification {
  def of(conf: SQLConf, columns: Seq[Attribute], filter: Seq[Expression]): Option[ScanVerification] =
    Some(Sample.of(conf))
      .filter(_.fraction > 0)
      .map(ScanVerification(_, columns, filter.filter(canReachIceberg)))

  private def canReachIceberg(conjunct: Expression): Boolean = conjunct.deterministic && !conjunct.exists {
    case _: Attribute => false
    case _: PlanExpression[_] | _: UserDefinedExpression | _: Unevaluable => true
    case _ => false
  }
}
