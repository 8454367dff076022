package io.icekeel.read

import java.util.UUID

import scala.jdk.CollectionConverters._

import io.icekeel.LargeStack
import io.icekeel.iceberg.Iceberg
import io.icekeel.jni.ReadBridge
import io.icekeel.net.{JavaNet, ScanNet}
import io.icekeel.pipeline.{Pipelines, RunningPipeline}
import io.icekeel.proto.{ScanLimits, ScanPlan}
import io.icekeel.report.Meter
import io.icekeel.spark.Packed
import io.icekeel.storage.{Recent, TaskBridge, TaskRoute}
import io.icekeel.verify.ScanVerification
import org.apache.spark.sql.connector.read.{InputPartition, PartitionReader, PartitionReaderFactory}
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.vectorized.ColumnarBatch

/** What the driver decided for every task of one scan. Its size does not follow the table's. */
final case class ScanJob(
    id: String,
    packedTerms: Packed[ScanTerms],
    net: JavaNet,
    meter: Meter,
    verification: Option[ScanVerification],
    work: ScanWork) {
  @transient lazy val terms: ScanTerms = ScanJob.unpacked.getOrPut(id, Long.MaxValue)(packedTerms.unpack())

  /**
   * Plans are built here on the executor, for one input partition, so none grows with the table. It also
   * gives the places of the plan's splits among Iceberg's.
   */
  def planOf(partition: InputPartition, taskRoute: TaskRoute): (ScanPlan, Seq[Int], ReadBridge) = {
    import terms._
    val iceberg = Iceberg.of(partition)
    val whole = iceberg.scanPlan(partition, taskRoute.locate, prune)
    work.top.foreach(top => whole.setTop(top.native))
    for (columns <- work.columns.map(_.map(whole.getColumns).toList))
      whole.clearColumns.addAllColumns(columns.asJava)
    Skipping.narrow(whole, work.unseenConjuncts)
    val splits = whole.getSplitsList.asScala.toVector
    val places =
      splits.indices.filter(place => work.files.forall(_.includes(splits(place).getFile.getLocation.getUri)))
    val scan = whole.clearSplits
      .addAllSplits(places.map(splits).asJava)
      .setScanId(id)
      .setLimits(memory.ofExecutor.restrict(underLimit(limits)))
      .setSkipsPages(work.skipsPages)
      .setStorage(taskRoute.config)
      .build
    (scan, places, new TaskBridge(taskRoute.bridged(iceberg.fileAccess(partition)), scan, taskRoute))
  }

  def newRoute: TaskRoute = new TaskRoute(terms.route, isWrite = false)

  def open(
      partition: InputPartition,
      javaReaders: PartitionReaderFactory,
      inSpark: StagesInSpark): PartitionReader[ColumnarBatch] = {
    import terms._
    val taskRoute = newRoute
    val (scan, places, bridge) = planOf(partition, taskRoute)
    val plan = Pipelines.reading(scan, work.stages)
    new ScanReader(
      scan,
      places,
      new RunningPipeline(
        memory.ofTask.toBuilder.setBulkBytes(work.bulkBytes).build,
        plan,
        work.columns.fold(schema)(places => StructType(places.map(schema))),
        work.stages,
        bridge,
        LargeStack.ifNeeded(needsLargeStack)
      ),
      new ScanNet(net, meter.ofTask, partition, javaReaders, schema, taskRoute),
      inSpark,
      meter.ofTask,
      work.isStream
    )
  }

  /** Spark stops asking once it has its rows, so all that is fetched or decoded ahead of it is wasted. */
  private def underLimit(limits: ScanLimits): ScanLimits = work.limit.fold(limits) { rows =>
    val near = limits.toBuilder.setPrefetchBytes(limits.getPrefetchBytes.min(ScanJob.PrefetchBytesUnderLimit))
    (if (work.stages.nonEmpty) near
     else near.setFilesAhead(0).setBatchRows(limits.getBatchRows.min(rows.max(1)))).build
  }
}

object ScanJob {
  private val PrefetchBytesUnderLimit: Long = 4L << 20

  /** Deserialising the terms would be a twentieth of a task that reads small files. */
  private val unpacked: Recent[String, ScanTerms] = new Recent(capacity = 32)

  def of(terms: ScanTerms, verification: Option[ScanVerification], net: JavaNet, meter: Meter): ScanJob =
    ScanJob(UUID.randomUUID.toString, new Packed(terms), net, meter, verification, ScanWork())
}
