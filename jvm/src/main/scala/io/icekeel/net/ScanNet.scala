package io.icekeel.net

import io.icekeel.Counter
import io.icekeel.iceberg.{Iceberg, JavaSplits}
import io.icekeel.proto.Leftover
import io.icekeel.read.ScanMetrics
import io.icekeel.report.TaskUsage
import io.icekeel.storage.TaskRoute
import org.apache.spark.sql.connector.read.{InputPartition, PartitionReader, PartitionReaderFactory}
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.vectorized.ColumnarBatch

/** Reads, with iceberg-java, what one task's native scan leaves of its splits. */
final class ScanNet(
    net: JavaNet,
    usage: TaskUsage,
    partition: InputPartition,
    iceberg: PartitionReaderFactory,
    schema: StructType,
    route: TaskRoute)
    extends AutoCloseable {
  private lazy val splits: JavaSplits = Iceberg.of(partition).javaSplits(partition)
  private var open: Option[PartitionReader[ColumnarBatch]] = None
  private var deleted: Long = 0
  private var pastCap: Long = 0
  private var unreadable: Long = 0
  private var sufficientOverhead: Long = 0

  /** The rows of the split from the leftover's position on. The last split's batches must have been taken. */
  def batches(leftover: Leftover, location: String): Iterator[ColumnarBatch] = {
    net.enter(leftover)
    usage.leftToJava(JavaNet.causeOf(leftover))
    if (leftover.getLackedMemory) pastCap += 1 else unreadable += 1
    sufficientOverhead = sufficientOverhead.max(JavaNet.sufficientOverhead(leftover))
    val asUser = route.userAt(location)
    def inJava[T](call: => T): T = JavaNet.inJava(leftover, asUser)(call)
    val split = inJava(splits.open(leftover.getSplit, leftover.getPosition > 0))
      .fold(what => throw JavaNet.misread(leftover, what), identity)
    val reader = inJava(JavaReaders.from(leftover.getPosition, split, iceberg, schema))
    open = Some(reader)
    Iterator.continually(reader).takeWhile(_ => inJava(reader.next()) || { close(); false }).map { _ =>
      val batch = inJava(reader.get())
      if (Int96Values.areMisread(batch, schema, split.int96Columns))
        throw JavaNet.misread(leftover, "an INT96 timestamp near the year 290000")
      batch
    }
  }

  /** As iceberg-java counts them. */
  def rowsDeleted: Long = deleted

  def metrics: Seq[Counter] = Seq(
    Counter(ScanMetrics.TasksPastCap, pastCap.min(1)),
    Counter(ScanMetrics.SplitsPastCap, pastCap),
    Counter(ScanMetrics.SplitsUnreadable, unreadable),
    Counter(ScanMetrics.SufficientOverhead, sufficientOverhead)
  )

  override def close(): Unit = for (reader <- open) {
    open = None
    deleted += reader.currentMetricsValues().filter(_.name == "numDeletes").map(_.value).sum
    reader.close()
  }
}
