package io.icekeel.iceberg.linked

import scala.collection.compat._
import scala.jdk.CollectionConverters._

import io.icekeel.proto.MappedField
import org.apache.iceberg.{ContentScanTask, DataFile, Schema}
import org.apache.iceberg.parquet.ParquetSchemaUtil
import org.apache.iceberg.shaded.org.apache.parquet.schema.{
  GroupType,
  MessageType,
  PrimitiveType,
  Type => Stored
}
import org.apache.iceberg.shaded.org.apache.parquet.schema.LogicalTypeAnnotation._
import org.apache.iceberg.types.Type.TypeID
import org.apache.iceberg.types.Types.{DecimalType, NestedField}
import org.apache.iceberg.util.PartitionUtil

/**
 * Finds, in one data file's schema, the cases that `docs/reading.md` lists under "Where iceberg-java
 * misreads".
 *
 * @param isNullIdentity
 *   for each field that is an identity partition column, whether the file's value is null
 */
private final class Misreadings(
    file: MessageType,
    isNullIdentity: Map[Int, Boolean],
    mapping: Option[NameMappings.Mapping]) {
  import Misreadings.Column

  private val hasIds: Boolean = ParquetSchemaUtil.hasIds(file)

  def isFor(schema: MessageType, nulls: Map[Int, Boolean]): Boolean =
    (schema eq file) && nulls == isNullIdentity

  /** For each top-level column of `schema`. */
  def of(schema: Schema): Seq[Column] = {
    val columns = schema.columns.asScala.toSeq
    if (hasIds || !mapping.exists(_.misleadsJava)) fieldsOf(columns, file, mapping.toSeq.flatMap(_.fields))
    else columns.map(_ => Column(Some("a name mapping that gives a nested column a primitive's id")))
  }

  private def fieldsOf(wanted: Seq[NestedField], parent: GroupType, mapped: Seq[MappedField]): Seq[Column] = {
    val entries = mapped.filter(_.hasId)
    val idOfName = entries.flatMap(entry => entry.getNamesList.asScala.map((_, entry.getId))).toMap
    val stored = parent.getFields.asScala.zipWithIndex.flatMap { case (column, place) =>
      val id =
        if (hasIds) Option(column.getId).map(_.intValue)
        else if (mapping.nonEmpty) idOfName.get(column.getName)
        else Option.when(parent eq file)(place + 1)
      id.map((_, column))
    }.toMap
    val innerEntries = entries.map(entry => (entry.getId, entry.getChildrenList.asScala.toSeq)).toMap
    wanted.map { field =>
      stored.get(field.fieldId) match {
        case column if isNullIdentity.contains(field.fieldId) => Column(isStored = column.nonEmpty)
        case Some(column) =>
          check(field, column, innerEntries.getOrElse(field.fieldId, Nil)).copy(isStored = true)
        case None if isBefore112 && initialDefaultOf(field) != null =>
          Column(misprunedIds = Set(field.fieldId))
        case None => Column()
      }
    }
  }

  private def check(field: NestedField, stored: Stored, mapped: Seq[MappedField]): Column = {
    val children = Schemas.children(field.`type`)
    def inner(place: Int, column: Stored): Column = {
      val entry = mapped.find(entry => entry.hasId && entry.getId == children(place).fieldId)
      check(children(place), column, entry.toSeq.flatMap(_.getChildrenList.asScala))
    }
    def pairs: Option[GroupType] =
      stored.asGroupType.getFields.asScala.headOption
        .filterNot(_.isPrimitive)
        .map(_.asGroupType)
        .filter(_.getFieldCount == 2)
    field.`type`.typeId match {
      case _ if stored.isPrimitive => leaf(field, stored.asPrimitiveType)
      case TypeID.STRUCT => struct(field, fieldsOf(children, stored.asGroupType, mapped))
      // A repeated field outside any list, which Java does not read at all.
      case TypeID.LIST if !stored.getLogicalTypeAnnotation.isInstanceOf[ListLogicalTypeAnnotation] => Column()
      case TypeID.LIST =>
        val element = ParquetSchemaUtil.determineListElementType(stored.asGroupType)
        if (children.head.`type`.isListType && element.isRepetition(Stored.Repetition.REPEATED))
          Column(Some(s"${field.name}, a legacy two-level list of lists"))
        else inner(0, element)
      case TypeID.MAP => pairs.fold(Column())(pair => inner(0, pair.getType(0)) + inner(1, pair.getType(1)))
      case _ => Column()
    }
  }

  private def struct(field: NestedField, fields: Seq[Column]): Column = {
    def leaves(parent: NestedField): Seq[Int] =
      if (parent.`type`.isStructType) Schemas.children(parent.`type`).flatMap(leaves) else Seq(parent.fieldId)
    val telling = if (isBefore112) leaves(field).take(1) else leaves(field)
    // A struct that is null leaves its identity partition values null.
    val mayHideNull =
      field.isOptional && telling.nonEmpty && telling.forall(isNullIdentity.getOrElse(_, false))
    val misread =
      Option.when(mayHideNull)(s"${field.name}, a null struct of identity partition columns") orElse
        Option.when(isBefore112 && fields.nonEmpty && !fields.exists(_.isStored))(
          s"${field.name}, a struct whose fields were all added after the file was written")
    fields.foldLeft(Column(misread))(_ + _)
  }

  private def leaf(field: NestedField, stored: PrimitiveType): Column =
    (field.`type`, stored.getLogicalTypeAnnotation) match {
      case (wanted: DecimalType, annotation) if wanted.scale != scaleOf(annotation) =>
        Column(Some(s"${field.name}, a decimal that is stored at another scale"))
      case (wanted, time: TimestampLogicalTypeAnnotation)
          if time.getUnit == TimeUnit.NANOS && wanted.typeId == TypeID.TIMESTAMP =>
        Column(Some(s"${field.name}, a timestamp that is stored in nanoseconds"))
      case (_, time: TimestampLogicalTypeAnnotation) if time.getUnit == TimeUnit.MILLIS =>
        Column(misprunedIds = Set(field.fieldId))
      case (wanted, _) if wanted.typeId == TypeID.FLOAT || wanted.typeId == TypeID.DOUBLE =>
        Column(misprunedIds = Set(field.fieldId))
      case _ => Column(hasInt96 = stored.getPrimitiveTypeName == PrimitiveType.PrimitiveTypeName.INT96)
    }

  private def scaleOf(annotation: Any): Int = annotation match {
    case decimal: DecimalLogicalTypeAnnotation => decimal.getScale
    case _ => 0
  }
}

private object Misreadings {
  def nullIdentities(task: ContentScanTask[DataFile]): Map[Int, Boolean] = {
    lazy val constants = PartitionUtil.constantsMap(task)
    task.spec.identitySourceIds.asScala.map(id => (id.intValue, constants.get(id) == null)).toMap
  }

  /** `misprunedIds` are the fields on which Java's filter can skip a row group that holds matching rows. */
  final case class Column(
      misread: Option[String] = None,
      misprunedIds: Set[Int] = Set.empty,
      hasInt96: Boolean = false,
      isStored: Boolean = false) {
    def +(other: Column): Column =
      Column(misread.orElse(other.misread), misprunedIds ++ other.misprunedIds, hasInt96 || other.hasInt96)
  }
}
