package io.icekeel.dev

import java.util.UUID

import scala.jdk.CollectionConverters._
import scala.util.Using

import org.apache.iceberg.{DeleteFile, FileFormat, IcebergBuild, Schema, StructLike, Table}
import org.apache.iceberg.data.{GenericFileWriterFactory, GenericRecord, Record}
import org.apache.iceberg.deletes.EqualityDeleteWriter
import org.apache.iceberg.encryption.{EncryptedFiles, EncryptedOutputFile}
import org.apache.iceberg.types.{TypeUtil, Types}

/** Writes equality deletes with iceberg-java, since Spark never does. */
object DeleteFiles {

  /** Each row holds the keys in the table's order. A `Seq` stands for a struct on the way to a key. */
  def equality(
      table: Table,
      keys: Seq[String],
      rows: Iterable[Seq[Any]],
      partition: Option[StructLike] = None,
      format: FileFormat = FileFormat.PARQUET): DeleteFile = {
    val ids = keys.map(table.schema.findField(_).fieldId)
    val schema: Schema = TypeUtil.select(table.schema, ids.map(Int.box).toSet.asJava)
    val spec = if (partition.isEmpty) table.specs.values.asScala.find(_.isUnpartitioned).get else table.spec
    val file = newFile(table, format)
    val writer = oldWriter[EqualityDeleteWriter[Record]]("newEqDeleteWriter", file, format, partition.orNull)(
      table.schema,
      spec,
      ids.toArray,
      schema,
      null)
      .getOrElse(
        new GenericFileWriterFactory.Builder(table)
          .deleteFileFormat(format)
          .equalityFieldIds(ids.toArray)
          .equalityDeleteRowSchema(schema)
          .build
          .newEqualityDeleteWriter(file, spec, partition.orNull))
    Using.resource(writer)(open => rows.foreach(row => open.write(record(schema.asStruct, row))))
    writer.toDeleteFile
  }

  /** Iceberg 1.10 has only a factory that 1.12 lacks. None on other releases. */
  def oldWriter[W](method: String, arguments: AnyRef*)(factoryArguments: AnyRef*): Option[W] =
    Some(IcebergBuild.version).filter(_.startsWith("1.10.")).map { _ =>
      val factory = Class.forName("org.apache.iceberg.data.GenericAppenderFactory")
      val made = factory.getConstructors
        .find(_.getParameterCount == factoryArguments.size)
        .get
        .newInstance(factoryArguments: _*)
      factory.getMethods.find(_.getName == method).get.invoke(made, arguments: _*).asInstanceOf[W]
    }

  def newFile(table: Table, format: FileFormat): EncryptedOutputFile = {
    val location = table.locationProvider.newDataLocation(format.addExtension(UUID.randomUUID.toString))
    EncryptedFiles.plainAsEncryptedOutput(table.io.newOutputFile(location))
  }

  def record(struct: Types.StructType, values: Seq[Any]): Record = {
    val result = GenericRecord.create(struct)
    values.zipWithIndex.foreach {
      case (nested: Seq[_], index) =>
        result.set(index, record(struct.fields.get(index).`type`.asStructType, nested))
      case (value, index) => result.set(index, value)
    }
    result
  }
}
