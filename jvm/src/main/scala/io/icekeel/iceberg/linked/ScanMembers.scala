package io.icekeel.iceberg.linked

import org.apache.iceberg.{Schema, Table}
import org.apache.iceberg.io.FileIO
import org.apache.spark.sql.connector.read.{InputPartition, Scan}

/** The members of Iceberg's scans and input partitions that differ between its builds. */
private object ScanMembers {
  def projection(scan: Scan): Schema =
    Reflect.optionalField[Schema](scan, "projection").getOrElse(Reflect.field[Schema](scan, "expectedSchema"))

  def projection(partition: InputPartition): Schema =
    Reflect
      .optionalCall[Schema](partition, "projection")
      .getOrElse(Reflect.call[Schema](partition, "expectedSchema"))

  def setProjection(partition: InputPartition, schema: Schema): Unit =
    Seq("projection", "expectedSchema").foreach(Reflect.setIfPresent(partition, _, schema))

  /** From 1.11 on, a scan can have a `FileIO` other than its table's. */
  def io(partition: InputPartition): FileIO =
    Reflect.optionalCall[FileIO](partition, "io").getOrElse(Reflect.call[Table](partition, "table").io)
}
