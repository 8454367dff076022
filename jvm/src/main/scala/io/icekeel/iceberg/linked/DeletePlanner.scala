package io.icekeel.iceberg.linked

import java.util.Collections.singleton
import java.util.stream.LongStream

import scala.collection.mutable
import scala.jdk.CollectionConverters._

import io.icekeel.proto
import io.icekeel.proto.DeleteFile.{DeletionVector, Equality, PositionFile, Positions}
import org.apache.iceberg.{ContentFile, DeleteFile, FileContent, FileFormat, Schema, Table}
import org.apache.iceberg.data.BaseDeleteLoader
import org.apache.iceberg.io.FileIO
import org.apache.iceberg.types.{Type, TypeUtil, Types}
import org.apache.iceberg.util.StructProjection

/** Lists each delete file of an input partition once. ORC and Avro ones are read here, by iceberg-java. */
private final class DeletePlanner(
    table: Table,
    io: FileIO,
    projection: Schema,
    splits: Seq[FileSplit],
    locate: String => proto.Location) {
  import DeletePlanner._

  private val keys: mutable.Map[Int, Schema] = mutable.Map.empty

  private lazy val javaLoader: BaseDeleteLoader = new BaseDeleteLoader(io.newInputFile(_: DeleteFile))

  private lazy val rowsOf: Map[String, Long] =
    splits.map(_.task.file).map(file => (file.location, file.recordCount)).toMap

  /** Newest first, which is the order in which the native index is fastest to probe. */
  private val distinct: Seq[(Identity, DeleteFile)] = {
    val found = mutable.HashMap.empty[Identity, DeleteFile]
    for (split <- splits; file <- split.deletes) found.update(identify(split, file), file)
    found.toSeq.sortBy { case (identity, file) =>
      (Option(file.dataSequenceNumber).map(-_.longValue), identity.location)
    }
  }

  private val indexes: Map[Identity, Int] = distinct.map(_._1).zipWithIndex.toMap

  val files: Seq[proto.DeleteFile] = distinct.map { case (identity, file) => describe(identity, file) }

  def indexesOf(split: FileSplit): Iterable[Int] =
    split.deletes.view.map(file => indexes(identify(split, file)))

  def keyType(id: Int): Option[Type] = keys.get(id).map(_.findType(id))

  private def describe(identity: Identity, file: DeleteFile): proto.DeleteFile = {
    val result = proto.DeleteFile.newBuilder.setFile(stored(file, locate))
    (file.content, file.format) match {
      case (FileContent.EQUALITY_DELETES, _) => result.setEquality(equality(file))
      case (_, FileFormat.PARQUET) => result.setPositionFile(PositionFile.getDefaultInstance)
      case (_, format) if format.name == "PUFFIN" =>
        result.setDeletionVector(
          DeletionVector.newBuilder
            .setOffset(Reflect.call[Long](file, "contentOffset"))
            .setLength(Reflect.call[Long](file, "contentSizeInBytes")))
      case _ =>
        val positions = Positions.newBuilder
        val deleted = javaLoader.loadPositionDeletes(singleton(file), identity.dataFile)
        // Before Iceberg 1.7 the index cannot list its positions.
        LongStream
          .range(0, rowsOf(identity.dataFile))
          .filter(deleted.isDeleted(_))
          .forEach(positions.addPositions(_))
        result.setPositions(positions)
    }
    result.build
  }

  private def equality(file: DeleteFile): Equality.Builder = {
    val paths = file.equalityFieldIds.asScala
      .map(_.intValue)
      .distinct
      .sorted
      .map(id => keys.getOrElseUpdate(id, pathTo(id)))
    val result = Equality.newBuilder
    paths.foreach(path => result.addKeys(Schemas.field(path.columns.get(0))))
    if (file.format != FileFormat.PARQUET) {
      val all = new Schema(merge(paths.map(_.columns.get(0)).toSeq).asJava)
      val parts = paths.map(path => (path.columns.get(0).`type`, StructProjection.create(all, path)))
      val rows = javaLoader.loadEqualityDeletes(singleton(file), all).iterator.asScala.map { row =>
        val values = parts.map { case (ty, part) =>
          Schemas.literal(ty, part.wrap(row).get(0, classOf[AnyRef]))
        }
        proto.Literal.newBuilder.setTuple(Schemas.tuple(values)).build
      }
      result.setRows(Schemas.tuple(rows.toSeq))
    }
    result
  }

  /** A key need not be selected, or still be in the table. The older schemas cost a read of its metadata. */
  private def pathTo(id: Int): Schema = {
    val schemas = Iterator(projection, table.schema) ++ table.schemas.values.asScala.toSeq.sortBy(-_.schemaId)
    val holder = schemas.find(_.findField(id) != null)
    val unknown =
      s"An equality delete of ${table.name} is keyed on field $id, which no schema of the table has"
    TypeUtil.select(holder.getOrElse(throw new IllegalArgumentException(unknown)), singleton(Int.box(id)))
  }
}

private object DeletePlanner {

  /** `dataFile` is set where what we send depends on it. One Puffin file holds vectors for many. */
  final case class Identity(location: String, dataFile: String)

  private def identify(split: FileSplit, file: DeleteFile): Identity = {
    val isShared = file.content == FileContent.EQUALITY_DELETES || file.format == FileFormat.PARQUET
    Identity(file.location, if (isShared) "" else split.task.file.location)
  }

  /** Joins the paths to keys that lie in the same struct. */
  private def merge(paths: Seq[Types.NestedField]): Seq[Types.NestedField] =
    paths.groupBy(_.fieldId).values.toSeq.map { same =>
      if (same.size == 1) same.head
      else {
        val struct = Types.StructType.of(merge(same.flatMap(path => Schemas.children(path.`type`))).asJava)
        val (id, name) = (same.head.fieldId, same.head.name)
        if (same.head.isOptional) Types.NestedField.optional(id, name, struct)
        else Types.NestedField.required(id, name, struct)
      }
    }

  def stored(file: ContentFile[_], locate: String => proto.Location): proto.StoredFile.Builder =
    proto.StoredFile.newBuilder
      .setLocation(locate(file.location))
      .setSize(file.fileSizeInBytes)
      .setRecordCount(file.recordCount)
}
