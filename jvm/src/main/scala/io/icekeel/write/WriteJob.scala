package io.icekeel.write

import io.icekeel.Settings
import io.icekeel.bridge.Library
import io.icekeel.gate.WriteSubject
import io.icekeel.plan.WriteProperties
import io.icekeel.proto.{ColumnOptions, FileAttributes, ParquetLayout}
import io.icekeel.storage.Route
import io.icekeel.verify.Sample
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.StructType

/** What the driver decided for every task of one write. */
final case class WriteJob(
    rowSchema: StructType,
    route: Route,
    library: Library,
    layout: ParquetLayout,
    columnOptions: Map[String, ColumnOptions],
    attributes: FileAttributes,
    memoryLimit: Option[Long],
    isSpeculative: Boolean,
    verified: Sample)

object WriteJob {
  def apply(subject: WriteSubject, parquet: WriteProperties, conf: SQLConf): WriteJob =
    WriteJob(
      subject.facts.rowSchema,
      subject.routes.route,
      subject.library,
      parquet.layout(subject.facts.targetFileBytes),
      parquet.columnOptions,
      subject.hadoop.fileAttributes,
      Settings.MemoryLimit.get(conf),
      conf.getConfString("spark.speculation", "false").trim.toBoolean,
      Sample.of(conf)
    )
}
