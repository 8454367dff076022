package io.icekeel.rowlevel

import scala.concurrent.Await
import scala.concurrent.duration.Duration

import io.icekeel.spark.{MappedRDD, SparkInternals}
import org.apache.spark.{ShuffleDependency, SparkContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, SortOrder}
import org.apache.spark.sql.catalyst.plans.physical.RangePartitioning
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.adaptive.ShufflePartitionsUtil
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec
import org.apache.spark.sql.execution.metric.{
  SQLMetric,
  SQLMetrics,
  SQLShuffleReadMetricsReporter,
  SQLShuffleWriteMetricsReporter
}

/** Some new rows of one bucket. `bytes` are as shuffled. */
private final case class NewRows(spec: ShufflePartitionSpec, bytes: Long)

/** The one shuffle of a statement's changes. Making it runs their query. */
private final class ChangeShuffle(
    changes: RDD[InternalRow],
    sender: ChangeSender,
    val destinations: Destinations,
    columns: Seq[Attribute],
    metrics: Map[String, SQLMetric]) {
  private val serializer: UnsafeRowSerializer =
    new UnsafeRowSerializer(columns.size, metrics(ChangeShuffle.DataSize))

  private val dependency: ShuffleDependency[Int, InternalRow, InternalRow] = new ShuffleDependency(
    ChangeShuffle.records(changes, sender),
    SparkInternals.partitionsAsKeys(destinations.count),
    serializer,
    None,
    None,
    false,
    ShuffleExchangeExec.createShuffleWriteProcessor(metrics)
  )

  /** Of each destination. */
  val bytes: Array[Long] =
    if (changes.getNumPartitions == 0) new Array(destinations.count)
    else
      SparkInternals.partitionBytes(
        Await.result(SparkInternals.submitMapStage[AnyRef](changes.context, dependency), Duration.Inf))

  def whole(destination: Int): ShufflePartitionSpec =
    CoalescedPartitionSpec(destination, destination + 1, None)

  /** Divided by the tasks that made them, if there are over `mostBytes`. */
  def newRows(bucket: Int, mostBytes: Long): Seq[NewRows] = Some(bytes(bucket))
    .filter(_ > mostBytes)
    .flatMap(_ => ShufflePartitionsUtil.createSkewPartitionSpecs(dependency.shuffleId, bucket, mostBytes))
    .fold(Seq(NewRows(whole(bucket), bytes(bucket))))(_.map(spec => NewRows(spec, spec.dataSize)))
    .filter(_.bytes > 0)

  def read(specs: Seq[ShufflePartitionSpec]): RDD[InternalRow] =
    new ShuffledRowRDD(dependency, metrics, specs.toArray)

  /** Shuffles the new rows of these buckets once more, into ranges of about so many bytes. */
  def inRanges(buckets: Seq[Int], order: Seq[SortOrder], rangeBytes: Long): RDD[InternalRow] = {
    // AQE would make no more tasks than the shuffle has blocks.
    val count =
      (buckets.map(bytes).sum / rangeBytes).min(destinations.buckets.toLong * changes.getNumPartitions)
    val (rows, ranges) =
      (read(buckets.flatMap(newRows(_, rangeBytes)).map(_.spec)), RangePartitioning(order, count.toInt))
    new ShuffledRowRDD(
      ShuffleExchangeExec.prepareShuffleDependency(rows, columns, ranges, serializer, metrics),
      metrics)
  }
}

private object ChangeShuffle {
  private val DataSize: String = "dataSize"

  def metrics(context: SparkContext): Map[String, SQLMetric] =
    SQLShuffleWriteMetricsReporter.createShuffleWriteMetrics(context) ++
      SQLShuffleReadMetricsReporter.createShuffleReadMetrics(context) +
      (DataSize -> SQLMetrics.createSizeMetric(context, "data size"))

  private def records(changes: RDD[InternalRow], sender: ChangeSender): RDD[Product2[Int, InternalRow]] =
    MappedRDD(changes)(sender(_))
}
