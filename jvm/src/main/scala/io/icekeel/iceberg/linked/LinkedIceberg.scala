package io.icekeel.iceberg.linked

import java.util.{List => JList, Map => JMap}

import scala.jdk.CollectionConverters._

import io.icekeel.iceberg.{Iceberg, ScanFacts, TableFacts, TaskFiles, WriteFacts}
import io.icekeel.proto.{Location, ScanPlan}
import org.apache.hadoop.conf.Configuration
import org.apache.iceberg.{
  BaseMetadataTable,
  DataFile,
  FileFormat,
  MetadataColumns,
  ScanTask,
  ScanTaskGroup,
  Schema,
  Table
}
import org.apache.iceberg.encryption.PlaintextEncryptionManager
import org.apache.iceberg.hadoop.HadoopFileIO
import org.apache.iceberg.io.ResolvingFileIO
import org.apache.spark.sql.connector.read.{InputPartition, Scan}
import org.apache.spark.sql.connector.write.{DataWriterFactory, DeltaWrite, Write, WriterCommitMessage}
import org.apache.spark.sql.connector.write.streaming.StreamingWrite
import org.apache.spark.sql.types.StructType

final class LinkedIceberg extends Iceberg {
  override def scanFacts(scan: Scan, partitions: Option[Seq[InputPartition]]): ScanFacts = {
    val table = tableFacts(Reflect.field[Table](scan, "table"))
    if (table.isMetadataTable) ScanFacts(table, Nil, Set.empty, Nil)
    else {
      val groups = partitions match {
        case Some(planned) => planned.map(Reflect.call[ScanTaskGroup[ScanTask]](_, "taskGroup"))
        case None => Reflect.call[JList[ScanTaskGroup[ScanTask]]](scan, "taskGroups").asScala
      }
      val splits = groups.view.flatMap(_.tasks.asScala).map(FileSplit.of)
      ScanFacts(
        table,
        splits.flatMap(split => split.deletes.view.map(_.location) ++ Some(split.task.file.location)),
        splits.map(_.task.file.format.name).toSet,
        Schemas.unreadable(Reflect.field[Schema](scan, "projection"))
      )
    }
  }

  override def scanPlan(
      partition: InputPartition,
      locate: String => Location,
      prune: Boolean): ScanPlan.Builder =
    new ScanPlanner(partition, locate, prune).plan()

  override def writeFacts(source: AnyRef): WriteFacts = {
    val isStreaming = source.isInstanceOf[StreamingWrite]
    // A streaming write is an inner class of the write that holds its settings.
    val write = if (isStreaming) Reflect.field[AnyRef](source, "this$0") else source
    val table = Reflect.field[Table](write, "table")
    val facts = tableFacts(table)
    val locations =
      if (facts.isMetadataTable) Nil else Seq(table.locationProvider.newDataLocation("new.parquet"))
    val ofDeletes = WriteFacts(
      facts,
      locations,
      Set.empty,
      Nil,
      isStreaming,
      writesDeletes = true,
      carriesRowLineage = false,
      new StructType,
      0,
      Map.empty)
    if (write.isInstanceOf[DeltaWrite] || facts.isMetadataTable) ofDeletes
    else {
      val schema = Reflect.field[Schema](write, "writeSchema")
      val rowSchema = Reflect.field[StructType](write, "dsSchema")
      val overrides = Reflect.field[JMap[String, String]](write, "writeProperties")
      ofDeletes.copy(
        dataFormats = Set(Reflect.field[FileFormat](write, "format").name),
        unsupportedColumns = Schemas.unwritable(schema, rowSchema),
        writesDeletes = false,
        carriesRowLineage = schema.findField(MetadataColumns.ROW_ID.fieldId) != null,
        rowSchema = rowSchema,
        targetFileBytes = Reflect.field[Long](write, "targetFileSize"),
        properties = table.properties.asScala.toMap ++ overrides.asScala
      )
    }
  }

  override def taskFiles(factory: DataWriterFactory, partitionId: Int, taskId: Long): TaskFiles =
    new LinkedTaskFiles(factory, partitionId, taskId)

  override def deleteUncommitted(write: Write, messages: Seq[WriterCommitMessage]): Unit =
    LinkedTaskFiles.delete(
      Reflect.field[Table](write, "table").io,
      messages.flatMap(Reflect.call[Array[DataFile]](_, "files")))

  private def tableFacts(table: Table): TableFacts = {
    val io = table.io
    // A subclass could send the bytes anywhere.
    val conf = Option.when(io.getClass == classOf[HadoopFileIO] || io.getClass == classOf[ResolvingFileIO]) {
      Option(Reflect.call[Configuration](io, "getConf")).getOrElse(new Configuration)
    }
    TableFacts(
      table.name,
      table.location,
      table.isInstanceOf[BaseMetadataTable],
      !table.encryption.isInstanceOf[PlaintextEncryptionManager],
      io.getClass.getName,
      conf,
      conf.flatMap(_ => Option(io.properties)).fold(Map.empty[String, String])(_.asScala.toMap)
    )
  }
}
