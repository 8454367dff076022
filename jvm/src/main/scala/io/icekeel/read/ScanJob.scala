package io.icekeel.read

import java.util.UUID

import scala.jdk.CollectionConverters._

import io.icekeel.{LargeStack, Settings}
import io.icekeel.gate.Subject
import io.icekeel.iceberg.{Facts, Iceberg}
import io.icekeel.jni.Library
import io.icekeel.memory.MemorySettings
import io.icekeel.net.{JavaNet, ScanNet}
import io.icekeel.pipeline.{Pipelines, RunningPipeline}
import io.icekeel.proto.ScanLimits
import io.icekeel.storage.{Route, TaskBridge, TaskRoute}
import io.icekeel.verify.ScanVerification
import org.apache.spark.sql.connector.read.{InputPartition, PartitionReader, PartitionReaderFactory}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.vectorized.ColumnarBatch

/** What the driver decided for every task of one scan. Its size does not follow the table's. */
final case class ScanJob(
    id: String,
    schema: StructType,
    route: Route,
    library: Library,
    limits: ScanLimits,
    memory: MemorySettings,
    prune: Boolean,
    net: JavaNet,
    needsLargeStack: Boolean,
    verification: Option[ScanVerification],
    work: ScanWork = ScanWork()) {

  /** Plans are built here on the executor, for one input partition, so none grows with the table. */
  def open(
      partition: InputPartition,
      javaReaders: PartitionReaderFactory,
      inSpark: StagesInSpark): PartitionReader[ColumnarBatch] = {
    val (iceberg, taskRoute) = (Iceberg.of(partition), new TaskRoute(route, isWrite = false))
    val whole = iceberg.scanPlan(partition, taskRoute.locate, prune)
    val scan = work.columns
      .map(_.map(whole.getColumns).toList)
      .fold(whole)(columns => whole.clearColumns.addAllColumns(columns.asJava))
      .setScanId(id)
      .setLimits(memory.ofExecutor.restrict(limitsUnderLimit))
      .setSkipsPages(work.skipsPages)
      .setStorage(taskRoute.config)
      .build
    val bridge = new TaskBridge(taskRoute.bridged(iceberg.fileAccess(partition)), scan, taskRoute)
    val plan = Pipelines.reading(scan, work.stages)
    new ScanReader(
      scan,
      new RunningPipeline(
        memory.ofTask,
        plan,
        work.columns.fold(schema)(places => StructType(places.map(schema))),
        work.stages,
        bridge,
        LargeStack.ifNeeded(needsLargeStack)),
      new ScanNet(net, partition, javaReaders, schema, taskRoute),
      inSpark
    )
  }

  /** Spark stops asking once it has its rows, so all that is fetched or decoded ahead of it is wasted. */
  private def limitsUnderLimit: ScanLimits = work.limit.fold(limits) { rows =>
    val near = limits.toBuilder.setPrefetchBytes(limits.getPrefetchBytes.min(ScanJob.PrefetchBytesUnderLimit))
    (if (work.stages.nonEmpty) near
     else near.setFilesAhead(0).setBatchRows(limits.getBatchRows.min(rows.max(1)))).build
  }
}

object ScanJob {
  private val FilesAhead: Int = 8
  private val PrefetchBytesUnderLimit: Long = 4L << 20

  def apply(
      schema: StructType,
      subject: Subject[Facts],
      verification: Option[ScanVerification],
      net: JavaNet,
      conf: SQLConf): ScanJob = {
    val limits = ScanLimits.newBuilder
      .setBatchRows(Settings.BatchRows.get(conf).toInt)
      .setBatchBytes(Settings.BatchBytes.get(conf))
      .setPrefetchBytes(Settings.PrefetchBytes.get(conf))
      .setFilesAhead(FilesAhead)
      .setDeleteCacheBytes(Settings.DeleteCacheBytes.get(conf))
    ScanJob(
      UUID.randomUUID.toString,
      schema,
      subject.routes.route,
      subject.library,
      limits.build,
      MemorySettings(conf),
      Settings.PushdownEnabled.get(conf),
      net,
      subject.facts.needsLargeStack,
      verification
    )
  }
}
