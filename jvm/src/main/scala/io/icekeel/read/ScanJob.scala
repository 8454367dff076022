package io.icekeel.read

import java.util.UUID

import io.icekeel.Settings
import io.icekeel.bridge.Library
import io.icekeel.iceberg.Iceberg
import io.icekeel.plan.{MemoryBudget, Route}
import io.icekeel.proto.{Location, ScanLimits, ScanPlan}
import org.apache.spark.sql.connector.read.InputPartition
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.StructType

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
  def plan(partition: InputPartition): ScanPlan =
    Iceberg
      .of(partition)
      .scanPlan(partition, locate, prune)
      .setScanId(id)
      .setLimits(MemoryBudget.ofExecutor(memoryLimit).restrict(limits))
      .setStorage(route.storageConfig)
      .build

  private def locate(uri: String): Location =
    route
      .locate(uri)
      .getOrElse(throw new IllegalStateException(s"$uri is not on the storage that the scan was planned for"))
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
