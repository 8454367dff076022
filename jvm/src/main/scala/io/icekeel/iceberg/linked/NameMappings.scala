package io.icekeel.iceberg.linked

import scala.collection.compat._
import scala.jdk.CollectionConverters._

import io.icekeel.proto.{MappedField, NameMapping}
import org.apache.iceberg.{MetadataColumns, Schema, Table, TableProperties}
import org.apache.iceberg.mapping.{MappedFields, NameMappingParser}
import org.apache.iceberg.types.{Type, TypeUtil}

/** How the columns of a file without field ids get them. */
private object NameMappings {
  def of(table: Table, projection: Schema): Option[NameMapping] =
    Option(table.properties.get(TableProperties.DEFAULT_NAME_MAPPING)).map { json =>
      val stored = convert(NameMappingParser.fromJson(json).asMappedFields)
      lazy val oldestFirst = table.schemas.values.asScala.toSeq.sortBy(_.schemaId).map(_.asStruct)
      val fields = if (fits(stored, table)) stored else byName(oldestFirst)
      val selected =
        projection.columns.asScala.filterNot(column => MetadataColumns.isMetadataColumn(column.name))
      val highest =
        Seq(table.schema.highestFieldId, new Schema(selected.asJava).highestFieldId) ++ idsOf(fields)
      NameMapping.newBuilder.addAllFields(fields.asJava).setHighestId(highest.max).build
    }

  private def idsOf(fields: Iterable[MappedField]): Iterable[Int] =
    fields.flatMap(field => idsOf(field.getChildrenList.asScala) ++ Some(field.getId))

  private def convert(fields: MappedFields): Seq[MappedField] =
    Option(fields).toSeq.flatMap(_.fields.asScala).map { source =>
      val result =
        MappedField.newBuilder.addAllNames(source.names).addAllChildren(convert(source.nestedMapping).asJava)
      Option(source.id).fold(result)(result.setId(_)).build
    }

  /**
   * Some Hive migrations number a mapping depth first and the schema level by level, so that the two give one
   * id to different columns. A field never changes its parent, so an id under the wrong one proves that.
   */
  private def fits(mapping: Seq[MappedField], table: Table): Boolean = {
    val parents = TypeUtil.indexParents(table.schema.asStruct)
    def fitUnder(parent: Integer, fields: Iterable[MappedField]): Boolean =
      fields.filter(_.hasId).forall { field =>
        val isPlaced = table.schema.findField(field.getId) == null || parents.get(field.getId) == parent
        isPlaced && fitUnder(field.getId, field.getChildrenList.asScala)
      }
    fitUnder(null, mapping)
  }

  /** A name belongs to the first field that had it, as it did when the table was migrated. */
  private def byName(versions: Seq[Type]): Seq[MappedField] = {
    val fields = versions.flatMap(Schemas.children)
    fields.distinctBy(_.name).map { field =>
      val children = byName(fields.filter(_.fieldId == field.fieldId).map(_.`type`))
      MappedField.newBuilder.setId(field.fieldId).addNames(field.name).addAllChildren(children.asJava).build
    }
  }
}
