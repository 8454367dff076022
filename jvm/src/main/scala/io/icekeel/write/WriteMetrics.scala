package io.icekeel.write

import io.icekeel.SumMetric
import io.icekeel.spark.SparkInternals
import org.apache.spark.sql.connector.metric.CustomMetric

/** One task's figures. */
final class WriteMetrics {
  var bytesDirect: Long = 0
  var bytesBridged: Long = 0
  var filesResent: Long = 0

  def report(): Unit = {
    SparkInternals.setTaskMetric(new BytesWrittenDirectMetric().description, bytesDirect)
    SparkInternals.setTaskMetric(new BytesWrittenBridgedMetric().description, bytesBridged)
    SparkInternals.setTaskMetric(new FilesResentMetric().description, filesResent)
  }
}

object WriteMetrics {
  def own: Seq[CustomMetric] =
    Seq(new BytesWrittenDirectMetric, new BytesWrittenBridgedMetric, new FilesResentMetric)
}

final class BytesWrittenDirectMetric
    extends SumMetric("icekeelBytesWrittenDirect", "bytes written by the direct route")

final class BytesWrittenBridgedMetric
    extends SumMetric("icekeelBytesWrittenBridge", "bytes written by the bridge")

final class FilesResentMetric extends SumMetric("icekeelFilesResent", "files sent again by the bridge")
