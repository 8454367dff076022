package io.icekeel.iceberg.linked

import java.io.OutputStream
import java.lang.reflect.Method
import java.util.ArrayList

import scala.collection.mutable
import scala.util.control.NonFatal

import io.icekeel.iceberg.TaskFiles
import io.icekeel.proto.{FileSummary, WritePlan}
import org.apache.iceberg._
import org.apache.iceberg.avro.AvroSchemaUtil
import org.apache.iceberg.io.{FileIO, OutputFileFactory}
import org.apache.iceberg.util.StructLikeMap
import org.apache.spark.broadcast.Broadcast
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.connector.write.{DataWriterFactory, WriterCommitMessage}
import org.slf4j.LoggerFactory

/** Takes its settings from Iceberg's own writer factory, and partitions and names from Iceberg's own code. */
private final class LinkedTaskFiles(factory: DataWriterFactory, partitionId: Int, taskId: Long)
    extends TaskFiles {
  private val table: Table = Reflect.field[Broadcast[Table]](factory, "tableBroadcast").value
  private val schema: Schema = Reflect.field(factory, "writeSchema")
  private val spec: PartitionSpec = table.specs.get(Reflect.field[Int](factory, "outputSpecId"))
  private val sortOrder: SortOrder = table.sortOrders.get(Reflect.field[Int](factory, "sortOrderId"))
  private val metricsConfig: MetricsConfig = MetricsConfig.forTable(table)

  /** The zero is the epoch, which a batch write does not have. */
  private val names: OutputFileFactory = OutputFileFactory
    .builderFor(table, partitionId, taskId)
    .format(FileFormat.PARQUET)
    .operationId(Reflect.field[String](factory, "queryId") + "-0")
    .build

  private val files: mutable.Buffer[DataFile] = mutable.ArrayBuffer.empty

  override val isPartitioned: Boolean = !spec.isUnpartitioned
  override val isClustered: Boolean = !Reflect.field[Boolean](factory, "useFanoutWriter")

  private val key: PartitionKey = if (isPartitioned) new PartitionKey(spec, schema) else null
  private val rowAsStruct: StructLike =
    Reflect.construct("InternalRowWrapper", Reflect.field[AnyRef](factory, "dsSchema"), schema.asStruct)
  private val wrapRow: Method =
    Reflect.accessible(rowAsStruct.getClass.getDeclaredMethod("wrap", classOf[InternalRow]))
  private val partitions: mutable.ArrayBuffer[PartitionKey] = mutable.ArrayBuffer.empty
  private val numbers: StructLikeMap[Integer] = StructLikeMap.create(spec.partitionType)
  private var lastNumber: Int = -1

  override def writePlan: WritePlan.Builder = {
    val plan = WritePlan.newBuilder.setSchemaJson(SchemaParser.toJson(schema))
    schema.columns.forEach(c =>
      plan.addColumns(Schemas.field(c).setName(AvroSchemaUtil.makeCompatibleName(c.name))))
    plan
  }

  override def partitionCount: Int = if (isPartitioned) partitions.size else 1

  override def partitionOf(row: InternalRow): Int = {
    key.partition(wrapRow.invoke(rowAsStruct, row).asInstanceOf[StructLike])
    if (lastNumber < 0 || key != partitions(lastNumber)) lastNumber = numberOfKey()
    lastNumber
  }

  private def numberOfKey(): Int = numbers.get(key) match {
    case null =>
      partitions += key.copy
      numbers.put(partitions.last, partitions.size - 1)
      partitions.size - 1
    case number if isClustered && number != lastNumber =>
      throw new IllegalStateException(
        "Incoming records violate the writer assumption that records are clustered by partition: the files of " +
          s"partition '${spec.partitionToPath(key)}' are already closed. Cluster the records, or use fanout writers.")
    case number => number
  }

  override def add(file: FileSummary): String = {
    val partition = Option.when(isPartitioned)(partitions(file.getPartition))
    val location =
      partition.fold(names.newOutputFile)(names.newOutputFile(spec, _)).encryptingOutputFile.location
    files += DataFiles
      .builder(spec)
      .withFormat(FileFormat.PARQUET)
      .withPath(location)
      .withPartition(partition.orNull)
      .withFileSizeInBytes(file.getSize)
      .withMetrics(FileMetrics.of(file, schema, metricsConfig))
      .withSplitOffsets(new ArrayList(file.getSplitOffsetsList))
      .withSortOrder(sortOrder)
      .build
    location
  }

  override def discard(location: String): Unit =
    LinkedTaskFiles.delete(table.io, Seq(files.remove(files.lastIndexWhere(_.location == location))))

  override def createThroughFileIo(location: String): OutputStream = table.io.newOutputFile(location).create

  override def commitMessage(): WriterCommitMessage = {
    val message = Reflect.construct[WriterCommitMessage]("SparkWrite$TaskCommit", files.toArray)
    Reflect.call[AnyRef](message, "reportOutputMetrics")
    message
  }

  override def deleteAll(): Unit = LinkedTaskFiles.delete(table.io, files)
}

private object LinkedTaskFiles {

  /** Hadoop's client refuses to work on an interrupted thread, which a cancelled task's is. */
  def delete(io: FileIO, files: Iterable[DataFile]): Unit = {
    val wasInterrupted = Thread.interrupted()
    for (file <- files)
      try io.deleteFile(file.location)
      catch {
        case NonFatal(error) =>
          LoggerFactory.getLogger(getClass).warn(s"Could not delete ${file.location}", error)
      }
    if (wasInterrupted) Thread.currentThread.interrupt()
  }
}
