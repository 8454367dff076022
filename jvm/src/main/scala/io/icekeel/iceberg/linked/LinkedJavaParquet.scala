package io.icekeel.iceberg.linked

import java.nio.file.Path
import java.util.{Map => JMap}
import java.util.function.{Function => JFunction}
import javax.crypto.KeyGenerator

import scala.jdk.CollectionConverters._
import scala.util.Using

import io.icekeel.iceberg.JavaParquet
import org.apache.iceberg.{DataFile, Files, MetricsConfig, PartitionSpec, Schema, Table}
import org.apache.iceberg.common.DynConstructors
import org.apache.iceberg.encryption.{AesGcmInputFile, AesGcmOutputFile}
import org.apache.iceberg.io.InputFile
import org.apache.iceberg.parquet.{Parquet, ParquetValueReader, ParquetValueWriter}
import org.apache.iceberg.shaded.org.apache.parquet.schema.MessageType
import org.apache.iceberg.spark.data.{SparkParquetReaders, SparkParquetWriters}
import org.apache.iceberg.types.Type.TypeID
import org.apache.iceberg.util.StructLikeWrapper
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.types.StructType

private final class LinkedJavaParquet(
    table: Table,
    schema: Schema,
    spec: PartitionSpec,
    rowSchema: StructType,
    fileAt: String => DataFile)
    extends JavaParquet {
  private val keys: PartitionKeys = new PartitionKeys(spec, schema, rowSchema)
  private val comparable: StructLikeWrapper = StructLikeWrapper.forType(spec.partitionType)
  private val key: Array[Byte] = KeyGenerator.getInstance("AES").generateKey().getEncoded

  override def partitionOfRow(row: InternalRow): AnyRef =
    if (spec.isUnpartitioned) None else comparable.copyFor(keys.of(row).copy)

  override def partitionOfFile(location: String): AnyRef =
    if (spec.isUnpartitioned) None else comparable.copyFor(fileAt(location).partition)

  override def metricsOf(location: String): JavaParquet.Metrics = {
    val file = fileAt(location)
    named(
      file.recordCount,
      file.valueCounts,
      file.nullValueCounts,
      file.nanValueCounts,
      file.lowerBounds,
      file.upperBounds)
  }

  override def write(local: Path, rows: Iterator[InternalRow]): JavaParquet.Metrics = {
    val writers: JFunction[MessageType, ParquetValueWriter[_]] =
      SparkParquetWriters.buildWriter[InternalRow](rowSchema, _)
    val appender = Parquet
      .write(new AesGcmOutputFile(Files.localOutput(local.toFile), key, Array.emptyByteArray))
      .schema(schema)
      .createWriterFunc(writers)
      .metricsConfig(MetricsConfig.forTable(table))
      .set("write.parquet.compression-codec", "zstd")
      .set("write.parquet.row-group-size-bytes", LinkedJavaParquet.RowGroupBytes.toString)
      .overwrite()
      .build[InternalRow]()
    Using.resource(appender)(out => rows.foreach(out.add))
    val java = appender.metrics
    named(
      java.recordCount,
      java.valueCounts,
      java.nullValueCounts,
      java.nanValueCounts,
      java.lowerBounds,
      java.upperBounds)
  }

  private def named(
      rows: Long,
      values: JMap[Integer, _],
      nulls: JMap[Integer, _],
      nans: JMap[Integer, _],
      lowers: JMap[Integer, _],
      uppers: JMap[Integer, _]): JavaParquet.Metrics = {
    def each(
        kind: String,
        metric: JMap[Integer, _],
        isSound: Int => Boolean = _ => true): Seq[(String, Any)] =
      Option(metric).toSeq.flatMap(_.asScala.toSeq).collect {
        case (id, value) if isSound(id) => (s"the $kind of column ${schema.findColumnName(id)}", value)
      }
    val counts = each("value count", values, isCountedRightly) ++ each("null count", nulls, isCountedRightly)
    JavaParquet.Metrics(
      rows,
      (counts ++ each("NaN count", nans) ++ each("lower bound", lowers) ++ each("upper bound", uppers)).toMap)
  }

  /** Before 1.12, iceberg-java leaves the rows in which a struct is null out of the counts of its floats. */
  private def isCountedRightly(id: Int): Boolean =
    !isBefore112 || schema.asStruct.field(id) != null ||
      !Option(schema.findType(id)).exists(ty => ty.typeId == TypeID.FLOAT || ty.typeId == TypeID.DOUBLE)

  override def read(location: String): JavaParquet.Rows = rowsOf(table.io.newInputFile(location))

  override def read(local: Path): JavaParquet.Rows = {
    val file = Files.localInput(local.toFile)
    val (input, bytes) = (classOf[InputFile], classOf[Array[Byte]])
    // Newer releases insist on the length, and older ones do not take it.
    val decrypted = DynConstructors.builder
      .impl(classOf[AesGcmInputFile], input, bytes, bytes, classOf[java.lang.Long])
      .impl(classOf[AesGcmInputFile], input, bytes, bytes)
      .build[InputFile]()
    rowsOf(decrypted.newInstance(file, key, Array.emptyByteArray, Long.box(file.getLength)))
  }

  private def rowsOf(file: InputFile): JavaParquet.Rows = {
    val readers: JFunction[MessageType, ParquetValueReader[_]] =
      SparkParquetReaders.buildReader(schema, _, LinkedJavaParquet.InheritedLineage)
    val all = Parquet.read(file).project(schema).createReaderFunc(readers).build[InternalRow]()
    new JavaParquet.Rows {
      private lazy val rows: java.util.Iterator[InternalRow] = all.iterator

      override def hasNext: Boolean = rows.hasNext

      override def next(): InternalRow = rows.next()

      override def close(): Unit = all.close()
    }
  }
}

private object LinkedJavaParquet {

  /** Java's writer holds a row group on the heap. */
  private val RowGroupBytes: Long = 16L << 20

  /** Without these, Java's reader gives nulls for row lineage. No stored value is negative. */
  private val InheritedLineage: JMap[Integer, AnyRef] = Map[Integer, AnyRef](
    Int.box(RowIdField) -> Long.box(Long.MinValue),
    Int.box(LastUpdatedField) -> Long.box(-1L)).asJava
}
