package io.icekeel.read

import java.util.UUID

import io.icekeel.Settings
import io.icekeel.bridge.Library
import io.icekeel.iceberg.Iceberg
import io.icekeel.plan.MemoryBudget
import io.icekeel.proto.ScanLimits
import io.icekeel.storage.{Route, TaskBridge, TaskRoute}
import org.apache.spark.sql.connector.read.{InputPartition, PartitionReader}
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
    memoryLimit: Option[Long],
    prune: Boolean,
    isStrict: Boolean) {
  def open(partition: InputPartition): PartitionReader[ColumnarBatch] = {
    val (iceberg, taskRoute) = (Iceberg.of(partition), new TaskRoute(route, isWrite = false))
    val plan = iceberg
      .scanPlan(partition, taskRoute.locate, prune)
      .setScanId(id)
      .setLimits(MemoryBudget.ofExecutor(memoryLimit).restrict(limits))
      .setStorage(taskRoute.config)
      .build
    new ScanReader(plan, schema, new TaskBridge(iceberg.fileAccess(partition), plan, taskRoute))
  }
}

object ScanJob {
  def apply(schema: StructType, route: Route, library: Library, conf: SQLConf): ScanJob = {
    val limits = ScanLimits.newBuilder
      .setBatchRows(Settings.BatchRows.get(conf).toInt)
      .setBatchBytes(Settings.BatchBytes.get(conf))
      .setPrefetchBytes(Settings.PrefetchBytes.get(conf))
      .setDeleteCacheBytes(Settings.DeleteCacheBytes.get(conf))
    ScanJob(
      UUID.randomUUID.toString,
      schema,
      route,
      library,
      limits.build,
      Settings.MemoryLimit.get(conf),
      Settings.PushdownEnabled.get(conf),
      Settings.Strict.get(conf)
    )
  }
}
