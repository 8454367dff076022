package io.icekeel.iceberg.linked

import scala.collection.compat._
import scala.jdk.CollectionConverters._

import io.icekeel.proto.{MappedField, NameMapping}
import org.apache.iceberg.{Table, TableProperties}
import org.apache.iceberg.mapping.{MappedFields, NameMappingParser}
import org.apache.iceberg.types.Type

/** How the columns of a file without field ids get them. */
private object NameMappings {

  /** `misleadsJava` if iceberg-java cannot read the table by the stored mapping, and `fields` mend that. */
  final case class Mapping(fields: Seq[MappedField], misleadsJava: Boolean)

  def of(table: Table): Option[NameMapping] =
    parse(table).map(mapping => NameMapping.newBuilder.addAllFields(mapping.fields.asJava).build)

  def parse(table: Table): Option[Mapping] =
    Option(table.properties.get(TableProperties.DEFAULT_NAME_MAPPING)).map { json =>
      val stored = convert(NameMappingParser.fromJson(json).asMappedFields)
      def oldestFirst = table.schemas.values.asScala.toSeq.sortBy(_.schemaId).map(_.asStruct)
      if (clashes(stored, table.schema.asStruct)) Mapping(byName(oldestFirst, stored), misleadsJava = true)
      else Mapping(stored, misleadsJava = false)
    }

  private def convert(fields: MappedFields): Seq[MappedField] =
    Option(fields).toSeq.flatMap(_.fields.asScala).map { source =>
      val result =
        MappedField.newBuilder.addAllNames(source.names).addAllChildren(convert(source.nestedMapping).asJava)
      Option(source.id).fold(result)(result.setId(_)).build
    }

  /**
   * Whether a nested column gets the id of a primitive one beside it. Some Hive migrations cause that, by
   * numbering the mapping depth first and the schema level by level.
   */
  private def clashes(mapping: Iterable[MappedField], parent: Type): Boolean =
    mapping.filter(entry => entry.hasId && entry.getChildrenCount > 0).exists { entry =>
      Option(parent.asNestedType.field(entry.getId)).map(_.`type`).exists { ty =>
        ty.isPrimitiveType || ty.isNestedType && clashes(entry.getChildrenList.asScala, ty)
      }
    }

  /**
   * A name belongs to the first field that had it, as it did when the table was migrated. A field keeps the
   * other names of the stored entry that has its name, or else of the one that has its id.
   */
  private def byName(versions: Seq[Type], stored: Seq[MappedField]): Seq[MappedField] = {
    val fields = versions.flatMap(Schemas.children)
    val owners = fields.distinctBy(_.name)
    val idOfName = owners.map(field => (field.name, field.fieldId)).toMap
    val entriesOfId = stored.groupBy { entry =>
      entry.getNamesList.asScala.collectFirst(idOfName).orElse(Option.when(entry.hasId)(entry.getId))
    }
    owners.map { field =>
      val entries = entriesOfId.getOrElse(Some(field.fieldId), Nil)
      val aliases = entries.flatMap(_.getNamesList.asScala).filterNot(idOfName.contains)
      val children = byName(
        fields.filter(_.fieldId == field.fieldId).map(_.`type`),
        entries.flatMap(_.getChildrenList.asScala))
      MappedField.newBuilder
        .setId(field.fieldId)
        .addAllNames((field.name +: aliases).asJava)
        .addAllChildren(children.asJava)
        .build
    }
  }
}
