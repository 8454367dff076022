package io.icekeel.iceberg.linked

import java.util.ArrayList
import java.util.function.{Function => JFunction}

import scala.collection.compat._
import scala.collection.mutable
import scala.jdk.CollectionConverters._

import io.icekeel.iceberg.{FileAccess, JavaParquet, JavaWriter, TaskFiles}
import io.icekeel.proto.{ColumnOptions, FileSummary, WritePlan}
import io.icekeel.spark.SparkLine
import org.apache.iceberg._
import org.apache.iceberg.io.{ClusteredDataWriter, FanoutDataWriter, FileWriterFactory, OutputFileFactory}
import org.apache.iceberg.util.StructLikeMap
import org.apache.spark.broadcast.Broadcast
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.connector.read.InputPartition
import org.apache.spark.sql.connector.write.{DeltaWriterFactory, WriterCommitMessage}
import org.apache.spark.sql.types.StructType

/** Takes its settings from Iceberg's own writer factory, and partitions and names from Iceberg's own code. */
private final class LinkedTaskFiles(
    factory: AnyRef,
    writeId: String,
    partitionId: Int,
    taskId: Long,
    epoch: Long)
    extends TaskFiles {
  private val isDelta: Boolean = factory.isInstanceOf[DeltaWriterFactory]
  private val data: DataSettings = DataSettings.of(factory)
  private val schema: Schema = data.schema
  private val table: Table = Reflect.field[Broadcast[Table]](factory, "tableBroadcast").value
  private val spec: PartitionSpec =
    if (isDelta) table.spec else table.specs.get(Reflect.field[Int](factory, "outputSpecId"))
  // Before 1.11 Iceberg records no order, and asking for the orders there loads metadata that a new table lacks.
  private val sortOrder: SortOrder =
    Reflect.optionalField[Integer](factory, "sortOrderId").map(id => table.sortOrders.get(id)).orNull
  private val metricsConfig: MetricsConfig = MetricsConfig.forTable(table)
  private val names: OutputFileFactory = OutputFileFactory
    .builderFor(table, partitionId, taskId)
    .format(FileFormat.PARQUET)
    .operationId(if (isDelta) s"${data.queryId}-$writeId" else s"${data.queryId}-$epoch-$writeId")
    .build
  private val lineage: JFunction[InternalRow, InternalRow] =
    if (SparkLine.passesLineageApart) Reflect.construct("ExtractRowLineage", schema) else _ => null

  private val files: mutable.Buffer[DataFile] = mutable.ArrayBuffer.empty
  private var withoutStatistics: Set[Int] = Set.empty

  private val isPartitioned: Boolean = !spec.isUnpartitioned
  private val keys: PartitionKeys = new PartitionKeys(spec, schema, data.rowSchema)
  private val partitions: mutable.ArrayBuffer[StructLike] = mutable.ArrayBuffer.empty
  private val numbers: StructLikeMap[Integer] = StructLikeMap.create(spec.partitionType)
  private var lastNumber: Int = -1

  override def writePlan(options: Map[String, ColumnOptions]): WritePlan.Builder = {
    val plan = WriteSchemas.plan(schema, spec, options).setIsClustered(!data.fansOut)
    withoutStatistics = plan.getOptionsMap.asScala.collect {
      case (id, column) if column.getOmitsStatistics => id.intValue
    }.toSet
    plan
  }

  override def lineageOf(metadata: InternalRow): InternalRow = lineage(metadata)

  override def partitionOf(row: InternalRow): Int =
    if (!isPartitioned) 0
    else {
      lastNumber = numberOf(keys.of(row))
      lastNumber
    }

  override def partitionOf(piece: InputPartition): Int =
    if (!isPartitioned) 0
    else {
      val split = Reflect.call[ScanTaskGroup[ScanTask]](piece, "taskGroup").tasks.iterator.next()
      partitions += FileSplit.of(split).task.partition
      partitions.size - 1
    }

  private def numberOf(key: PartitionKey): Int = numbers.get(key) match {
    case null =>
      partitions += key.copy
      numbers.put(partitions.last, partitions.size - 1)
      partitions.size - 1
    case number if !data.fansOut && number != lastNumber =>
      // In Iceberg's own words, which jobs and their monitors may look for.
      val problem = Reflect.constant("io.ClusteredWriter", "NOT_CLUSTERED_ROWS_ERROR_MSG_TEMPLATE")
      throw new IllegalStateException(s"${problem}partition '${spec.partitionToPath(key)}' in spec $spec")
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
      .withMetrics(FileMetrics.of(file, schema, metricsConfig, withoutStatistics))
      .withSplitOffsets(new ArrayList(file.getSplitOffsetsList))
      .withSortOrder(sortOrder)
      .build
    location
  }

  override def forget(location: String): Unit = files.remove(files.lastIndexWhere(_.location == location))

  override def forgetAll(): Unit = {
    files.clear()
    numbers.clear()
  }

  override def javaParquet(rowSchema: StructType): JavaParquet = {
    lazy val finished = files.map(file => (file.location, file)).toMap
    new LinkedJavaParquet(table, schema, spec, rowSchema, finished(_))
  }

  /**
   * With our `names`: a second factory would count from one again, and Java overwrites what is in its way.
   */
  override def javaWriter(rowSchema: StructType): JavaWriter = new JavaWriter {
    private val writer = {
      val settings = Seq[(String, AnyRef)](
        "dataFileFormat" -> FileFormat.PARQUET,
        "dataSchema" -> schema,
        "dataSparkType" -> rowSchema,
        "dataSortOrder" -> sortOrder,
        "writeProperties" -> Reflect.field[AnyRef](factory, "writeProperties")
      )
      val builder = Reflect.construct[AnyRef]("SparkFileWriterFactory$Builder", table)
      for ((name, value) <- settings) Reflect.call[AnyRef](builder, name, value)
      val writers = Reflect.call[FileWriterFactory[InternalRow]](builder, "build")
      if (data.fansOut) new FanoutDataWriter(writers, names, table.io, data.targetFileBytes)
      else new ClusteredDataWriter(writers, names, table.io, data.targetFileBytes)
    }

    private lazy val finished: Seq[String] = {
      writer.close()
      files ++= writer.result.dataFiles.asScala
      writer.result.dataFiles.asScala.map(_.location).toSeq
    }

    override def write(row: InternalRow): Unit =
      writer.write(row, spec, if (isPartitioned) partitions(partitionOf(row)) else null)

    override def finish(): Seq[String] = finished
  }

  override def dataLocation: String = table.locationProvider.newDataLocation("new.parquet")

  override val access: FileAccess = new LinkedFileAccess(table.io)

  override def commitMessage(): WriterCommitMessage = {
    val message = Reflect.construct[WriterCommitMessage]("SparkWrite$TaskCommit", files.toArray)
    Reflect.call[AnyRef](message, "reportOutputMetrics")
    message
  }

  override def commitMessage(deletes: WriterCommitMessage): WriterCommitMessage =
    Reflect.twin(deletes, Map("dataFiles" -> files.toArray))
}
