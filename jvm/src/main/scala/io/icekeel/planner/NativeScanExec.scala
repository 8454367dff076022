package io.icekeel.planner

import io.icekeel.read.IcekeelScan
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec

/** Matches Spark's exec of a native scan. */
private object NativeScanExec {
  def unapply(plan: SparkPlan): Option[(BatchScanExec, IcekeelScan)] =
    Some(plan).collect { case exec: BatchScanExec => (exec, exec.scan) }.collect {
      case (exec, scan: IcekeelScan) => (exec, scan)
    }
}
