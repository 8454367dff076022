package io.icekeel.dev

import java.util.UUID

import scala.jdk.CollectionConverters._
import scala.util.Using

import org.apache.iceberg.common.DynConstructors
import org.apache.iceberg.{DeleteFile, FileFormat, Schema, StructLike, Table}
import org.apache.iceberg.data.{GenericRecord, Record}
import org.apache.iceberg.encryption.{EncryptedFiles, EncryptedOutputFile, EncryptionKeyMetadata}
import org.apache.iceberg.io.FileWriterFactory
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
    val writer = writers(
      table,
      "deleteFileFormat" -> format,
      "equalityFieldIds" -> ids.toArray,
      "equalityDeleteRowSchema" -> schema)
      .newEqualityDeleteWriter(file, spec, partition.orNull)
    Using.resource(writer)(open => rows.foreach(row => open.write(record(schema.asStruct, row))))
    writer.toDeleteFile
  }

  /** By reflection, since the builder is public only from Iceberg 1.11 on. */
  def writers(table: Table, settings: (String, AnyRef)*): FileWriterFactory[Record] = {
    val builder = DynConstructors.builder
      .hiddenImpl("org.apache.iceberg.data.GenericFileWriterFactory$Builder", classOf[Table])
      .build[AnyRef]()
      .newInstance(table)
    def call(name: String, arguments: AnyRef*): AnyRef = {
      val method = builder.getClass.getDeclaredMethod(name, arguments.map(_.getClass): _*)
      method.setAccessible(true)
      method.invoke(builder, arguments: _*)
    }
    for ((name, value) <- settings) call(name, value)
    call("build").asInstanceOf[FileWriterFactory[Record]]
  }

  def newFile(table: Table, format: FileFormat): EncryptedOutputFile = {
    val location = table.locationProvider.newDataLocation(format.addExtension(UUID.randomUUID.toString))
    EncryptedFiles.encryptedOutput(table.io.newOutputFile(location), EncryptionKeyMetadata.EMPTY)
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
