package io.icekeel.iceberg.linked

import org.apache.iceberg.{Schema, Table}
import org.apache.iceberg.io.FileIO
import org.apache.spark.sql.connector.read.{InputPartition, Scan}

/** The members of Iceberg's scans and input partitions that differ between its builds. */
private object ScanMembers {
  val ProjectionNames: Seq[String] = Seq("projection", "expectedSchema")

  def projection(scan: Scan): Schema = Reflect.field[Schema](scan, ProjectionNames: _*)

  def projection(partition: InputPartition): Schema =
    Reflect
      .optionalCall[Schema](partition, ProjectionNames.head)
      .getOrElse(Reflect.call[Schema](partition, ProjectionNames.last))

  /** From 1.11 on, a scan can have a `FileIO` other than its table's. */
  def io(partition: InputPartition): FileIO =
    Reflect.optionalCall[FileIO](partition, "io").getOrElse(Reflect.call[Table](partition, "table").io)
}
