package io.icekeel.iceberg.linked

import java.util.{ArrayList, List => JList}

import scala.jdk.CollectionConverters._

import io.icekeel.iceberg.{FilePiece, ReplacedFiles, RowPartitions, TargetFile}
import org.apache.iceberg._
import org.apache.iceberg.io.CloseableIterable
import org.apache.iceberg.parquet.ParquetUtil
import org.apache.iceberg.util.{StructLikeWrapper, TableScanUtil}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.connector.expressions.{Expression, Expressions}
import org.apache.spark.sql.connector.expressions.filter.Predicate
import org.apache.spark.sql.connector.read.{PartitionReaderFactory, Scan, SupportsRuntimeV2Filtering}
import org.apache.spark.unsafe.types.UTF8String

/** Its scans are twins of the statement's own, so they cannot see another snapshot or other files. */
private final class LinkedReplacedFiles(scan: Scan, write: AnyRef) extends ReplacedFiles {
  private val data: DataSettings = DataSettings.of(write)
  private val table: Table = Reflect.field[Table](write, "table")
  private val spec: PartitionSpec = table.specs.get(Reflect.field[Int](write, "outputSpecId"))
  private val order: SortOrder = table.sortOrder
  private val hashOf: StructLike => Int = LinkedReplacedFiles.hasher(spec)

  private def tasks: Seq[FileScanTask] = Reflect.call[JList[FileScanTask]](scan, "tasks").asScala.toVector

  override def files: Seq[TargetFile] = tasks.map(fileOf)

  private def fileOf(task: FileScanTask): TargetFile = {
    val (file, deletes) = (task.file, task.deletes.asScala)
    val mostDeleted =
      if (deletes.exists(_.content == FileContent.EQUALITY_DELETES)) Long.MaxValue
      else deletes.map(_.recordCount).sum
    val isInOrder = order.isUnsorted || Option(file.sortOrderId).exists(_ == order.orderId)
    TargetFile(
      file.location,
      hashOf(file.partition),
      file.fileSizeInBytes,
      file.recordCount,
      mostDeleted,
      isInOrder)
  }

  override def haveOneSpec: Boolean = tasks.forall(_.file.specId == spec.specId)

  override def partitionColumns: Set[String] = {
    val sources = spec.fields.asScala.filterNot(_.transform.isVoid).map(_.sourceId)
    data.schema.columns.asScala
      .filter(column => sources.exists(new Schema(column).findField(_) != null))
      .map(_.name)
      .toSet
  }

  override def partitions: RowPartitions = RowPartitions(spec, data.schema, data.rowSchema)

  override val advisedBytes: Long =
    Reflect.call[Long](Reflect.field[AnyRef](write, "writeConf"), "dataAdvisoryPartitionSize").max(1)

  override def scanOf(columns: Seq[String]): Scan = {
    val known = ScanMembers.projection(scan).asStruct
    val schema = new Schema(columns.map { name =>
      if (name == ReplacedFiles.PositionColumn) MetadataColumns.ROW_POSITION else known.field(name)
    }.asJava)
    // Planned first, so that the twin shares the plan.
    Reflect.call[AnyRef](scan, "taskGroups")
    Reflect.twin(scan, Map("projection" -> schema, "expectedSchema" -> schema, "readSchema" -> null))
  }

  override def storedRows(file: TargetFile): Long =
    ParquetUtil.fileMetrics(table.io.newInputFile(file.location), MetricsConfig.getDefault).recordCount

  override def replaceOnly(locations: Set[String]): Unit = {
    val operands: Seq[Expression] =
      Expressions.column(ReplacedFiles.FileColumn) +: locations.toSeq
        .map(UTF8String.fromString)
        .map(Expressions.literal[UTF8String])
    scan.asInstanceOf[SupportsRuntimeV2Filtering].filter(Array(new Predicate("IN", operands.toArray)))
  }

  override def pieces(twin: Scan, count: TargetFile => Long): (Seq[FilePiece], PartitionReaderFactory) = {
    val groups = for {
      task <- tasks.sortBy(task =>
        (Option(task.file.dataSequenceNumber).fold(0L)(_.longValue), task.file.location))
      file = fileOf(task)
      group <- divided(task, count(file))
    } yield (file, group)
    val batch = Reflect.twin(twin, Map("taskGroups" -> new ArrayList(groups.map(_._2).asJava))).toBatch
    Locality.skipForSmallFiles(batch)
    val pieces =
      groups.zip(batch.planInputPartitions()).zipWithIndex.map { case (((file, group), input), number) =>
        FilePiece(number, file, group.tasks.asScala.map(_.length).sum, input)
      }
    (pieces, batch.createReaderFactory())
  }

  /** A small rest joins the piece before it. */
  private def divided(task: FileScanTask, count: Long): Seq[ScanTaskGroup[FileScanTask]] = {
    val bytes = task.length / count.max(1) + 1
    val parts =
      if (count <= 1) Seq(Seq(task))
      else
        TableScanUtil
          .planTaskGroups(CloseableIterable.withNoopClose(task), bytes, 1, 0)
          .asScala
          .toVector
          .map(_.tasks.asScala.toSeq)
    val (first, rest) =
      parts.splitAt(if (parts.last.map(_.length).sum < bytes / 2) parts.size - 2 else parts.size - 1)
    (first :+ rest.flatten).map(splits => new BaseScanTaskGroup(splits.asJava))
  }
}

private object LinkedReplacedFiles {
  private def hasher(spec: PartitionSpec): StructLike => Int = {
    val wrapper = StructLikeWrapper.forType(spec.partitionType)
    wrapper.set(_).hashCode
  }

  def hasher(partitions: RowPartitions): InternalRow => Int = {
    val spec = partitions.spec.asInstanceOf[PartitionSpec]
    val keys = new PartitionKeys(spec, partitions.schema.asInstanceOf[Schema], partitions.rowSchema)
    hasher(spec).compose(keys.of)
  }
}
