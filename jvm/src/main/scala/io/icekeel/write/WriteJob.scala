package io.icekeel.write

import io.icekeel.Settings
import io.icekeel.bridge.Library
import io.icekeel.gate.WriteSubject
import io.icekeel.plan.{Route, WriteProperties}
import io.icekeel.proto.{ColumnOptions, FileAttributes, ParquetLayout}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.StructType

/** What the driver decided for every task of one write. */
final case class WriteJob(
    tableLocation: String,
    rowSchema: StructType,
    route: Route,
    library: Library,
    layout: ParquetLayout,
    columnOptions: Map[String, ColumnOptions],
    attributes: FileAttributes,
    memoryLimit: Option[Long],
    isSpeculative: Boolean) {
  def describe(iceberg: AnyRef): String = route.describe("IcekeelWrite", tableLocation, iceberg.toString)
}

object WriteJob {
  def apply(subject: WriteSubject, parquet: WriteProperties, route: Route, conf: SQLConf): WriteJob =
    WriteJob(
      subject.facts.table.location,
      subject.facts.rowSchema,
      route,
      subject.library,
      parquet.layout(subject.facts.targetFileBytes),
      parquet.columnOptions,
      subject.hadoop.fileAttributes,
      Settings.MemoryLimit.get(conf),
      conf.getConfString("spark.speculation", "false").trim.toBoolean
    )
}
