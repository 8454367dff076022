package io.icekeel.spark

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression, SortOrder}
import org.apache.spark.sql.connector.read.{InputPartition, PartitionReaderFactory, Scan}
import org.apache.spark.sql.connector.read.streaming.{MicroBatchStream, SparkDataStream}
import org.apache.spark.sql.execution.StreamSourceAwareSparkPlan
import org.apache.spark.sql.execution.datasources.v2.{DataSourceRDD, DataSourceV2ScanExecBase}

/**
 * Reads one micro-batch with our readers. Spark's own exec takes its readers from the stream, and the stream
 * cannot be wrapped, because Spark finds a source's progress figures by the stream's identity.
 */
final case class StreamScanExec(
    output: Seq[Attribute],
    @transient scan: Scan,
    @transient stream: MicroBatchStream,
    @transient planned: StreamScanExec.Planned)
    extends DataSourceV2ScanExecBase
    with StreamSourceAwareSparkPlan {

  override def nodeName: String = "MicroBatchScan"

  override def keyGroupedPartitioning: Option[Seq[Expression]] = None

  override def ordering: Option[Seq[SortOrder]] = None

  override def readerFactory: PartitionReaderFactory = planned.readers

  override protected def inputPartitions: Seq[InputPartition] = planned.partitions

  override def getStream: Option[SparkDataStream] = Some(stream)

  override lazy val inputRDD: RDD[InternalRow] = {
    val rdd = new DataSourceRDD(sparkContext, partitions, readerFactory, supportsColumnar, customMetrics)
    postDriverMetrics()
    rdd
  }

  /** As with Spark's exec, two reads of one stream in a plan are the same read. */
  override def equals(other: Any): Boolean = other match {
    case other: StreamScanExec => stream == other.stream
    case _ => false
  }

  override def hashCode(): Int = stream.hashCode()
}

object StreamScanExec {
  final class Planned(val partitions: Seq[InputPartition], val readers: PartitionReaderFactory)
}
