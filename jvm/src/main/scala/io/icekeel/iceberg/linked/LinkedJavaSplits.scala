package io.icekeel.iceberg.linked

import java.lang.reflect.{InvocationHandler, InvocationTargetException, Proxy}
import java.util.{Collections, Map => JavaMap}

import scala.collection.compat._
import scala.jdk.CollectionConverters._
import scala.util.Try

import io.icekeel.iceberg.{JavaSplit, JavaSplits}
import org.apache.iceberg._
import org.apache.iceberg.expressions.{Binder, Expressions}
import org.apache.iceberg.hadoop.HadoopConfigurable
import org.apache.iceberg.io.{FileIO, InputFile}
import org.apache.iceberg.types.{TypeUtil, Types}
import org.apache.spark.sql.connector.read.{InputPartition, PartitionReader}

private final class LinkedJavaSplits(partition: InputPartition) extends JavaSplits {
  private val table: Table = Reflect.call(partition, "table")
  private val projection: Schema = ScanMembers.projection(partition)
  private val group: ScanTaskGroup[ScanTask] = Reflect.call(partition, "taskGroup")
  private val tasks: IndexedSeq[ScanTask] = group.tasks.asScala.toIndexedSeq
  private val io: FileIO = ScanMembers.io(partition)
  private val mapping: Option[NameMappings.Mapping] = NameMappings.parse(table)
  private val ownPosition: Option[Int] =
    Some(projection.columns.asScala.indexWhere(_.fieldId == MetadataColumns.ROW_POSITION.fieldId))
      .filter(_ >= 0)

  /** With its findings for the scan's columns. A task's files mostly have one schema. */
  private var lastChecked: Option[(Misreadings, Seq[Misreadings.Column])] = None

  /** In front, since a changelog's reader puts its own columns last. */
  private lazy val positioned: Schema = {
    val position = MetadataColumns.ROW_POSITION
    val name =
      Iterator.iterate(position.name)("_" + _).find(projection.caseInsensitiveFindField(_) == null).get
    val column = Types.NestedField.required(position.fieldId, name, position.`type`)
    new Schema((column +: projection.columns.asScala).asJava)
  }

  override def open(index: Int, withPositions: Boolean): Either[String, JavaSplit] = {
    val split = FileSplit.of(tasks(index))
    val keys = split.deletes
      .filter(_.content == FileContent.EQUALITY_DELETES)
      .flatMap(_.equalityFieldIds.asScala)
      .toSet
    val tail = tailOf(split.task.file)
    val (stored, nulls) = (FileSchemas.read(tail, table.name), Misreadings.nullIdentities(split.task))
    lastChecked = lastChecked.filter(_._1.isFor(stored, nulls)).orElse {
      val file = new Misreadings(stored, nulls, mapping)
      Some((file, file.of(projection)))
    }
    val (file, columns) = lastChecked.get
    val keyColumns = if (keys.isEmpty) Nil else file.of(TypeUtil.select(table.schema, keys.asJava))
    val misread = (columns ++ keyColumns).flatMap(_.misread)
    misread.headOption.toLeft {
      val task =
        if (filterMaySkipRows(split, columns.flatMap(_.misprunedIds).toSet)) unfiltered(tasks(index))
        else tasks(index)
      val addsPositions = withPositions && ownPosition.isEmpty
      val changes = Map[String, AnyRef](
        "taskGroup" -> new BaseScanTaskGroup(group.groupingKey, Collections.singletonList(task))) ++
        ScanMembers.ProjectionNames.map((_, if (addsPositions) positioned else projection)) ++
        Option.when(keys.exists(wasPromoted))("cacheDeleteFilesOnExecutors" -> Boolean.box(false))
      JavaSplit(
        Reflect.twin(partition, changes),
        Option.when(withPositions)(ownPosition.getOrElse(0)),
        hiddenColumns = if (addsPositions) 1 else 0,
        columns.indices.filter(columns(_).hasInt96),
        share(tail, split.deletes.nonEmpty, _)
      )
    }
  }

  /** Before 1.12, iceberg-java asks storage for a file's size. */
  private def tailOf(file: DataFile): ReadTail =
    (if (isBefore112) io.newInputFile(file.location)
     else io.newInputFile(file.location, file.fileSizeInBytes)) match {
      case hadoop: HadoopConfigurable => new ReadTail.WithSettings(hadoop, hadoop)
      case other => new ReadTail(other)
    }

  /** Any other kind of file may have ways of its own to be read, so Java's reader keeps that. */
  private def share(tail: ReadTail, hasDeletes: Boolean, reader: PartitionReader[_]): Unit =
    if (tail.isInstanceOf[HadoopConfigurable]) {
      val others =
        if (!hasDeletes) Some(Map.empty[String, InputFile])
        else Reflect.optionalCall[JavaMap[String, InputFile]](reader, "inputFiles").map(_.asScala.toMap)
      for (files <- others)
        Reflect.setIfPresent(reader, "lazyInputFiles", (files + (tail.location -> tail)).asJava)
    }

  /** Iceberg's executor cache may still hold such a key in its old type. */
  private def wasPromoted(id: Integer): Boolean =
    table.schemas.values.asScala.flatMap(schema => Option(schema.findType(id.intValue))).toSet.size > 1

  private def filterMaySkipRows(split: FileSplit, misprunedIds: Set[Int]): Boolean =
    misprunedIds.nonEmpty && {
      val isCaseSensitive = Reflect.call[Boolean](partition, "isCaseSensitive")
      val filtered = Try(
        Binder.boundReferences(
          projection.asStruct,
          Collections.singletonList(split.task.residual),
          isCaseSensitive))
      filtered.toOption.forall(_.asScala.exists(id => misprunedIds(id.intValue)))
    }

  /** Iceberg's filter only skips row groups, and Spark's own still applies. */
  private def unfiltered(task: ScanTask): ScanTask = {
    val kinds =
      Array[Class[_]](classOf[FileScanTask], classOf[AddedRowsScanTask], classOf[DeletedDataFileScanTask])
    val handler: InvocationHandler = (_, method, arguments) =>
      if (method.getName == "residual") Expressions.alwaysTrue
      else
        try method.invoke(task, Option(arguments).getOrElse(Array.empty[AnyRef]): _*)
        catch { case wrapped: InvocationTargetException => throw wrapped.getCause }
    Proxy
      .newProxyInstance(classOf[ScanTask].getClassLoader, kinds.filter(_.isInstance(task)), handler)
      .asInstanceOf[ScanTask]
  }
}
