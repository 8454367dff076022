package io.icekeel.iceberg.linked

import java.util.concurrent.TimeUnit

import scala.jdk.CollectionConverters._
import scala.util.matching.Regex

import io.icekeel.proto.{ColumnOptions, Field, PartitionSource, WritePlan}
import org.apache.iceberg.{PartitionField, PartitionSpec, Schema, SchemaParser}
import org.apache.iceberg.avro.AvroSchemaUtil
import org.apache.iceberg.types.{Type, Types, TypeUtil}
import org.apache.iceberg.types.Type.TypeID
import org.apache.spark.sql.{types => spark}
import org.slf4j.LoggerFactory

/** A write's columns and partitioning, as the native writer takes them. */
private object WriteSchemas {

  /** Past this, iceberg-java's truncation of an `int` overflows. */
  private val MaxTruncateWidth: Int = 1 << 30

  private val Bucket: Regex = """bucket\[(\d+)]""".r
  private val Truncate: Regex = """truncate\[(\d+)]""".r

  def hasVariants(schema: Schema): Boolean =
    TypeUtil.find(schema, (ty: Type) => kindOf(ty) == "VARIANT") != null

  /** Each as `name (type)`. */
  def unwritable(schema: Schema, rows: spark.StructType): Seq[String] = {
    val columns = Schemas.children(schema.asStruct)
    require(columns.size == rows.size, "the rows do not have the table's columns")
    val isAllUnknown = columns.forall(isUnknown)
    Schemas.unreadable(schema) ++ columns.zip(rows.fields).collect {
      case (column, row) if isAllUnknown || !writable(column.`type`, row.dataType) =>
        s"${column.name} (${column.`type`})"
    }
  }

  private def isUnknown(field: Types.NestedField): Boolean = kindOf(field.`type`) == "UNKNOWN"

  private def writable(stored: Type, held: spark.DataType): Boolean = {
    val children = Schemas.children(stored)
    def holds(parts: spark.DataType*): Boolean = children.map(_.`type`).corresponds(parts)(writable)
    (stored.typeId, held) match {
      case (TypeID.STRUCT, struct: spark.StructType) =>
        !children.forall(isUnknown) && holds(struct.map(_.dataType): _*)
      case (TypeID.LIST, list: spark.ArrayType) => !children.exists(isUnknown) && holds(list.elementType)
      case (TypeID.MAP, map: spark.MapType) =>
        !children.exists(isUnknown) && holds(map.keyType, map.valueType)
      case (TypeID.DECIMAL, decimal: spark.DecimalType) =>
        stored == Types.DecimalType.of(decimal.precision, decimal.scale)
      case (TypeID.BOOLEAN, spark.BooleanType) | (TypeID.LONG, spark.LongType) => true
      case (_, spark.NullType) => kindOf(stored) == "UNKNOWN"
      case (TypeID.INTEGER, spark.ByteType | spark.ShortType | spark.IntegerType) => true
      case (TypeID.FLOAT, spark.FloatType) | (TypeID.DOUBLE, spark.DoubleType) => true
      case (TypeID.DATE, spark.DateType) | (TypeID.TIMESTAMP, spark.TimestampType | spark.TimestampNTZType) =>
        true
      case (TypeID.STRING | TypeID.UUID, _: spark.StringType) |
          (TypeID.BINARY | TypeID.FIXED, spark.BinaryType) =>
        true
      // By name, since not every Spark line has these types.
      case _ =>
        Set("VARIANT", "GEOMETRY", "GEOGRAPHY")(kindOf(stored)) &&
        held.typeName.takeWhile(_ != '(').equalsIgnoreCase(kindOf(stored))
    }
  }

  def plan(schema: Schema, spec: PartitionSpec, options: Map[String, ColumnOptions]): WritePlan.Builder = {
    val plan = WritePlan.newBuilder.setSchemaJson(SchemaParser.toJson(schema))
    schema.columns.forEach(column => plan.addColumns(withStoredNames(Schemas.field(column))))
    spec.fields.asScala
      .filterNot(_.transform.isVoid)
      .foreach(field => plan.addPartitionSources(source(schema, field)))
    val primitives = TypeUtil.indexById(schema.asStruct).values.asScala.filter(_.`type`.isPrimitiveType)
    val byName = primitives.map(field => (schema.findColumnName(field.fieldId), field)).toMap
    for (name <- options.keySet -- byName.keySet)
      LoggerFactory.getLogger(getClass).warn(s"The Parquet properties of $name apply to no primitive column")
    for ((name, field) <- byName)
      plan.putOptions(
        field.fieldId,
        withForm(options.getOrElse(name, ColumnOptions.getDefaultInstance), field.`type`))
    plan
  }

  private def withStoredNames(field: Field.Builder): Field.Builder = {
    field.getChildrenBuilderList.forEach(child => withStoredNames(child))
    field.setName(AvroSchemaUtil.makeCompatibleName(field.getName))
  }

  private def withForm(options: ColumnOptions, ty: Type): ColumnOptions = ty match {
    case fixed: Types.FixedType => options.toBuilder.setFixedLength(fixed.length).build
    case _ if kindOf(ty) == "GEOMETRY" =>
      options.toBuilder.setGeometryCrs(Reflect.call[String](ty, "crs")).build
    case _ if kindOf(ty) == "GEOGRAPHY" =>
      val form = ColumnOptions.Geography.newBuilder
        .setCrs(Reflect.call[String](ty, "crs"))
        .setAlgorithm(Reflect.call[Enum[_]](ty, "algorithm").name)
      options.toBuilder.setGeography(form).build
    case _ => options
  }

  private def source(schema: Schema, field: PartitionField): PartitionSource.Builder = {
    val source = PartitionSource.newBuilder.setFieldId(field.sourceId)
    val isTimestamp = schema.findType(field.sourceId).typeId == TypeID.TIMESTAMP
    field.transform.toString match {
      case Bucket(count) => source.setBucket(count.toInt)
      case Truncate(width) if width.toInt <= MaxTruncateWidth => source.setTruncate(width.toInt)
      case "hour" if isTimestamp => source.setSpanMicros(TimeUnit.HOURS.toMicros(1))
      case "day" | "month" | "year" if isTimestamp => source.setSpanMicros(TimeUnit.DAYS.toMicros(1))
      case _ => source
    }
  }
}
