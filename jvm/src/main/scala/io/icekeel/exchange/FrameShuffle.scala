package io.icekeel.exchange

import io.icekeel.spark.SparkInternals
import org.apache.spark.ShuffleDependency
import org.apache.spark.rdd.RDD
import org.apache.spark.shuffle.ShuffleHandle
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.UnsafeRowSerializer
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec
import org.apache.spark.sql.execution.metric.SQLMetric

/**
 * Spark's shuffle of [[Records]].
 *
 * @param writesOneFile
 *   whether it takes the writer that Spark has for over 200 partitions. The other opens a file for each
 *   partition, which is most of the work for the few frames that a filtered or aggregated scan sends.
 */
private final class FrameShuffle(
    records: RDD[Product2[Int, InternalRow]],
    partitions: Int,
    dataSize: SQLMetric,
    writeMetrics: Map[String, SQLMetric],
    writesOneFile: Boolean)
    extends ShuffleDependency[Int, InternalRow, InternalRow](
      records,
      SparkInternals.partitionsAsKeys(partitions),
      new UnsafeRowSerializer(Records.Columns.size, dataSize),
      None,
      None,
      false,
      ShuffleExchangeExec.createShuffleWriteProcessor(writeMetrics)
    ) {
  override val shuffleHandle: ShuffleHandle = SparkInternals.shuffleHandle(this, writesOneFile)
}
