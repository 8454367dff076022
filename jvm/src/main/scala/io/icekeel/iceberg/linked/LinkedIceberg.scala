package io.icekeel.iceberg.linked

import java.util.{List => JList, Map => JMap}

import scala.collection.compat._
import scala.jdk.CollectionConverters._
import scala.util.Try
import scala.util.control.NonFatal

import io.icekeel.iceberg._
import io.icekeel.join.KeyValues
import io.icekeel.proto.{Location, ScanPlan}
import io.icekeel.storage.Cleanup
import org.apache.hadoop.conf.Configuration
import org.apache.iceberg.{BaseMetadataTable, ContentFile, ScanTask, ScanTaskGroup, Table}
import org.apache.iceberg.encryption.PlaintextEncryptionManager
import org.apache.iceberg.hadoop.HadoopConfigurable
import org.apache.iceberg.io.ResolvingFileIO
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.connector.read.{Batch, InputPartition, Scan}
import org.apache.spark.sql.connector.write.{DeltaWrite, WriterCommitMessage}
import org.apache.spark.sql.connector.write.streaming.StreamingWrite
import org.apache.spark.sql.types.StructType

final class LinkedIceberg extends Iceberg {
  override lazy val missingInternal: Option[String] = Internals.firstMissing

  override def scanFacts(scan: Scan, partitions: Option[Seq[InputPartition]]): ScanFacts = {
    val source = Reflect.field[Table](scan, "table")
    val table = tableFacts(source)
    if (table.isMetadataTable) ScanFacts(table, Nil, Set.empty, Nil, needsLargeStack = false)
    else {
      val groups = partitions match {
        case Some(planned) => planned.map(Reflect.call[ScanTaskGroup[ScanTask]](_, "taskGroup"))
        case None => Reflect.call[JList[ScanTaskGroup[ScanTask]]](scan, "taskGroups").asScala
      }
      val splits = groups.view.flatMap(_.tasks.asScala).map(FileSplit.of)
      val projection = ScanMembers.projection(scan)
      ScanFacts(
        table,
        splits.flatMap(split => split.deletes.view.map(_.location) ++ Some(split.task.file.location)),
        splits.map(_.task.file.format.name).toSet,
        Schemas.unreadable(projection),
        // A file may hold any column that the table ever had, and shreds a variant as deep as it likes.
        source.schemas.values.asScala.exists(Schemas.nestsDeeply) || WriteSchemas.hasVariants(projection)
      )
    }
  }

  override def inputPartitions(batch: Batch): Array[InputPartition] = {
    Locality.skipForSmallFiles(batch)
    batch.planInputPartitions()
  }

  override def filesWith(scan: Scan, values: Seq[(String, KeyValues)]): Option[Set[String]] =
    KeyedFiles.of(scan, values)

  override def scanPlan(
      partition: InputPartition,
      locate: String => Location,
      prune: Boolean): ScanPlan.Builder =
    new ScanPlanner(partition, locate, prune).plan()

  override def fileAccess(partition: InputPartition): FileAccess =
    new LinkedFileAccess(ScanMembers.io(partition))

  override def javaSplits(partition: InputPartition): JavaSplits = new LinkedJavaSplits(partition)

  /** A streaming write is an inner class of the write that holds its settings. */
  private def outerWrite(write: AnyRef): AnyRef =
    if (write.isInstanceOf[StreamingWrite]) Reflect.field[AnyRef](write, "this$0") else write

  override def writeFacts(source: AnyRef): WriteFacts = {
    val write = outerWrite(source)
    val table = Reflect.field[Table](write, "table")
    val facts = tableFacts(table)
    Option.unless(facts.isMetadataTable)(DataSettings.of(write)).filter(_.schema != null) match {
      case None =>
        WriteFacts(
          facts,
          Nil,
          Set.empty,
          Nil,
          needsLargeStack = false,
          hasVariants = false,
          new StructType,
          0,
          Map.empty)
      case Some(data) =>
        WriteFacts(
          facts,
          Seq(table.locationProvider.newDataLocation("new.parquet")),
          Set(data.format.name),
          WriteSchemas.unwritable(data.schema, data.rowSchema),
          Schemas.nestsDeeply(data.schema),
          WriteSchemas.hasVariants(data.schema),
          data.rowSchema,
          data.targetFileBytes,
          facts.properties ++ Reflect
            .field[JMap[String, String]](write, "writeProperties")
            .asScala
        )
    }
  }

  override def taskFiles(
      factory: AnyRef,
      writeId: String,
      partitionId: Int,
      taskId: Long,
      epoch: Long): TaskFiles =
    new LinkedTaskFiles(factory, writeId, partitionId, taskId, epoch)

  override def replacedFiles(scan: Scan, write: AnyRef): ReplacedFiles = new LinkedReplacedFiles(scan, write)

  override def partitionHasher(partitions: RowPartitions): InternalRow => Int =
    LinkedReplacedFiles.hasher(partitions)

  override def rowsWritten(message: WriterCommitMessage): Long =
    Reflect.call[Array[ContentFile[_]]](message, "files").map(_.recordCount).sum

  override def deleteUncommitted(
      write: AnyRef,
      messages: Seq[WriterCommitMessage],
      isNew: String => Boolean): Unit = {
    val parts = if (write.isInstanceOf[DeltaWrite]) Seq("dataFiles", "deleteFiles") else Seq("files")
    val files =
      for (message <- messages; part <- parts; file <- Reflect.call[Array[ContentFile[_]]](message, part))
        yield file.location
    Cleanup.delete(
      new LinkedFileAccess(Reflect.field[Table](outerWrite(write), "table").io),
      files.distinct.filter(isNew))
  }

  /**
   * Only a custom `FileIO` may keep its settings to itself. In a closure, Scala 2.12 would cast `io` to
   * Hadoop's `Configurable`, which from Iceberg 1.12 on it is not.
   */
  private def settingsOf(io: HadoopConfigurable): Configuration =
    try Option(io.getConf).getOrElse(new Configuration)
    catch { case NonFatal(_) if !io.getClass.getName.startsWith("org.apache.iceberg.") => new Configuration }

  private def tableFacts(table: Table): TableFacts = {
    val io = table.io
    // Exact classes, since a subclass could send the bytes anywhere.
    val fileIoOf: String => String = io match {
      case resolving: ResolvingFileIO if io.getClass == classOf[ResolvingFileIO] =>
        resolving.ioClass(_).getName
      case _ => _ => io.getClass.getName
    }
    TableFacts(
      table.name,
      table.location,
      table.properties.asScala.toMap,
      table.isInstanceOf[BaseMetadataTable],
      !table.encryption.isInstanceOf[PlaintextEncryptionManager],
      fileIoOf,
      Reflect
        .optionalCall[AnyRef](io, "credentials")
        .collect { case vended: JList[_] => vended }
        .exists(!_.isEmpty),
      Some(io).collect { case hadoop: HadoopConfigurable => settingsOf(hadoop) },
      // A custom `FileIO` need not tell these.
      Try(io.properties.asScala.toMap).getOrElse(Map.empty)
    )
  }
}
