package io.icekeel.read

import io.icekeel.Settings
import io.icekeel.gate.Subject
import io.icekeel.iceberg.Facts
import io.icekeel.jni.Library
import io.icekeel.memory.MemorySettings
import io.icekeel.proto.ScanLimits
import io.icekeel.storage.Route
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.StructType

/**
 * What the table and the settings decide for a scan. An executor's tasks share one, so nothing in it may
 * change.
 */
final case class ScanTerms(
    schema: StructType,
    route: Route,
    library: Library,
    limits: ScanLimits,
    memory: MemorySettings,
    prune: Boolean,
    needsLargeStack: Boolean)

object ScanTerms {
  private val FilesAhead: Int = 8

  def of(schema: StructType, subject: Subject[Facts], conf: SQLConf): ScanTerms = {
    val limits = ScanLimits.newBuilder
      .setBatchRows(Settings.BatchRows.get(conf).toInt)
      .setBatchBytes(Settings.BatchBytes.get(conf))
      .setPrefetchBytes(Settings.PrefetchBytes.get(conf))
      .setFilesAhead(FilesAhead)
      .setDeleteCacheBytes(Settings.DeleteCacheBytes.get(conf))
    ScanTerms(
      schema,
      subject.routes.route,
      subject.library,
      limits.build,
      MemorySettings(conf),
      Settings.PushdownEnabled.get(conf),
      subject.facts.needsLargeStack)
  }
}
