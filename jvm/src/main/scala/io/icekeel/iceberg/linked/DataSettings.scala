package io.icekeel.iceberg.linked

import org.apache.iceberg.{FileFormat, Schema}
import org.apache.iceberg.spark.SparkSchemaUtil
import org.apache.spark.sql.connector.write.{DeltaWrite, DeltaWriterFactory}
import org.apache.spark.sql.types.StructType

/** What a write's data files are to be. `schema` is null where it writes only delete files. */
private final case class DataSettings(
    schema: Schema,
    rowSchema: StructType,
    format: FileFormat,
    targetFileBytes: Long,
    fansOut: Boolean,
    queryId: String)

private object DataSettings {

  /** Iceberg's writes and their writer factories hold these under the same names. */
  def of(source: AnyRef): DataSettings = {
    val isDelta = source.isInstanceOf[DeltaWrite] || source.isInstanceOf[DeltaWriterFactory]
    val holder = if (isDelta) Reflect.field[AnyRef](source, "context") else source
    def field[T](name: String, deltaName: String): T =
      Reflect.field[T](holder, if (isDelta) deltaName else name)
    val schema = field[Schema]("writeSchema", "dataSchema")
    // For Spark 4.0, a delta write of Iceberg 1.10 takes its rows' types from the table.
    val rowSchema = Reflect
      .optionalField[StructType](holder, if (isDelta) "dataSparkType" else "dsSchema")
      .getOrElse(Option(schema).map(SparkSchemaUtil.convert(_: Schema)).orNull)
    DataSettings(
      schema,
      rowSchema,
      field[FileFormat]("format", "dataFileFormat"),
      field[Long]("targetFileSize", "targetDataFileSize"),
      Reflect.field[Boolean](holder, Internals.FanoutNames: _*),
      Reflect.field[String](holder, "queryId")
    )
  }
}
