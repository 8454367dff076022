package io.icekeel.iceberg.linked

import java.math.BigDecimal
import java.nio.ByteBuffer
import java.util.UUID

import scala.jdk.CollectionConverters._

import com.google.protobuf.ByteString
import io.icekeel.LargeStack
import io.icekeel.proto.{Field, Literal, Tuple, TypeKind}
import org.apache.iceberg.shaded.org.apache.avro.generic.GenericFixed
import org.apache.iceberg.shaded.org.apache.avro.util.Utf8
import org.apache.iceberg.{Schema, StructLike}
import org.apache.iceberg.types.{Type, Types}

/** Iceberg's fields and values in their wire form. */
private object Schemas {

  /** A list takes two of the 128 levels that the native reader allows a file's schema. */
  private val MaxDepth: Int = 60

  /** Spark has no type for time and nanosecond columns, but an equality delete may be keyed on one. */
  private val Kinds: Map[String, TypeKind] = Map(
    "UNKNOWN" -> TypeKind.TYPE_KIND_UNKNOWN,
    "BOOLEAN" -> TypeKind.TYPE_KIND_BOOLEAN,
    "INTEGER" -> TypeKind.TYPE_KIND_INT,
    "LONG" -> TypeKind.TYPE_KIND_LONG,
    "TIME" -> TypeKind.TYPE_KIND_LONG,
    "TIMESTAMP_NANO" -> TypeKind.TYPE_KIND_LONG,
    "FLOAT" -> TypeKind.TYPE_KIND_FLOAT,
    "DOUBLE" -> TypeKind.TYPE_KIND_DOUBLE,
    "DECIMAL" -> TypeKind.TYPE_KIND_DECIMAL,
    "DATE" -> TypeKind.TYPE_KIND_DATE,
    "TIMESTAMP" -> TypeKind.TYPE_KIND_TIMESTAMP,
    "STRING" -> TypeKind.TYPE_KIND_STRING,
    "UUID" -> TypeKind.TYPE_KIND_UUID,
    "FIXED" -> TypeKind.TYPE_KIND_BINARY,
    "BINARY" -> TypeKind.TYPE_KIND_BINARY,
    "GEOMETRY" -> TypeKind.TYPE_KIND_BINARY,
    "GEOGRAPHY" -> TypeKind.TYPE_KIND_BINARY,
    "VARIANT" -> TypeKind.TYPE_KIND_VARIANT,
    "STRUCT" -> TypeKind.TYPE_KIND_STRUCT,
    "LIST" -> TypeKind.TYPE_KIND_LIST,
    "MAP" -> TypeKind.TYPE_KIND_MAP
  )

  def unreadable(schema: Schema): Seq[String] = {
    def obstacle(ty: Type, depth: Int): Option[String] =
      if (depth > MaxDepth) Some(s"nested more than $MaxDepth deep")
      else if (!Kinds.contains(kindOf(ty))) Some(ty.toString)
      else children(ty).view.flatMap(child => obstacle(child.`type`, depth + 1)).headOption
    children(schema.asStruct).flatMap(column =>
      obstacle(column.`type`, 0).map(found => s"${column.name} ($found)"))
  }

  def nestsDeeply(schema: Schema): Boolean = {
    def exceeds(ty: Type, depth: Int): Boolean =
      depth < 0 || children(ty).exists(child => exceeds(child.`type`, depth - 1))
    children(schema.asStruct).exists(column => exceeds(column.`type`, LargeStack.ShallowDepth))
  }

  def children(ty: Type): Seq[Types.NestedField] =
    if (ty.isNestedType) ty.asNestedType.fields.asScala.toSeq else Nil

  def field(source: Types.NestedField): Field.Builder = {
    val result = Field.newBuilder
      .setId(source.fieldId)
      .setName(source.name)
      .setRequired(source.isRequired)
      .setKind(Kinds(kindOf(source.`type`)))
      .setInitialDefault(literal(source.`type`, initialDefaultOf(source)))
    children(source.`type`).foreach(child => result.addChildren(field(child)))
    source.`type` match {
      case decimal: Types.DecimalType => result.setPrecision(decimal.precision).setScale(decimal.scale)
      case time: Types.TimestampType if time.shouldAdjustToUTC =>
        result.setKind(TypeKind.TYPE_KIND_TIMESTAMPTZ)
      case _ => result
    }
  }

  /** `value` is in Iceberg's internal form, perhaps of a type that was since promoted to `ty`. */
  def literal(ty: Type, value: Any): Literal = {
    val result = Literal.newBuilder
    (ty, value) match {
      case (_, null) =>
      case (struct: Types.StructType, row: StructLike) =>
        val parts = children(struct).zipWithIndex.map { case (f, i) =>
          literal(f.`type`, row.get(i, classOf[AnyRef]))
        }
        result.setTuple(tuple(parts))
      case (decimal: Types.DecimalType, number: BigDecimal) =>
        result.setDecimal(ByteString.copyFrom(number.setScale(decimal.scale).unscaledValue.toByteArray))
      case (_: Types.FloatType | _: Types.DoubleType, number: Number) => result.setReal(number.doubleValue)
      case (_, number: Number) => result.setInteger(number.longValue)
      case (_, flag: Boolean) => result.setBoolean(flag)
      case (_, text: Utf8) => result.setBinary(ByteString.copyFrom(text.getBytes, 0, text.getByteLength))
      // Spark holds a UUID as its text.
      case (_, text @ (_: CharSequence | _: UUID)) => result.setBinary(ByteString.copyFromUtf8(text.toString))
      case (_, bytes: ByteBuffer) => result.setBinary(ByteString.copyFrom(bytes.duplicate))
      case (_, bytes: Array[Byte]) => result.setBinary(ByteString.copyFrom(bytes))
      case (_, fixed: GenericFixed) => result.setBinary(ByteString.copyFrom(fixed.bytes))
      case _ => throw new IllegalArgumentException(s"A ${value.getClass.getName} is not a value of $ty")
    }
    result.build
  }

  def tuple(values: Iterable[Literal]): Tuple = Tuple.newBuilder.addAllValues(values.asJava).build
}
