package io.icekeel.functions

import scala.jdk.CollectionConverters._

import com.google.protobuf.ByteString
import io.icekeel.proto
import io.icekeel.proto.TypeKind
import io.icekeel.spark.ColumnTypes
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.types.UTF8String

/** Spark's types and values, as a plan carries them. */
object Wire {

  /** Marks the columns whose values start with an SRID in Spark's rows. */
  val ShapeId: Int = 1

  /** Well inside protobuf's limit. */
  private val MaxDepth: Int = 64

  /** A string with a collation is not equal to `StringType`. */
  private val Kinds: Map[DataType, TypeKind] = Map(
    BooleanType -> TypeKind.TYPE_KIND_BOOLEAN,
    IntegerType -> TypeKind.TYPE_KIND_INT,
    LongType -> TypeKind.TYPE_KIND_LONG,
    FloatType -> TypeKind.TYPE_KIND_FLOAT,
    DoubleType -> TypeKind.TYPE_KIND_DOUBLE,
    DateType -> TypeKind.TYPE_KIND_DATE,
    TimestampType -> TypeKind.TYPE_KIND_TIMESTAMPTZ,
    TimestampNTZType -> TypeKind.TYPE_KIND_TIMESTAMP,
    StringType -> TypeKind.TYPE_KIND_STRING,
    BinaryType -> TypeKind.TYPE_KIND_BINARY
  )

  /** Or why no native function takes it. */
  def field(ty: DataType): Either[String, proto.Field] = ty match {
    case decimal: DecimalType if decimal.scale >= 0 =>
      val field = proto.Field.newBuilder.setKind(TypeKind.TYPE_KIND_DECIMAL)
      Right(field.setPrecision(decimal.precision).setScale(decimal.scale).build)
    case _ =>
      Kinds
        .get(ty)
        .map(proto.Field.newBuilder.setKind(_).build)
        .toRight(s"the type ${ty.typeName} is not native")
  }

  /** For a column that is only carried, which may be of more types. */
  def column(ty: DataType): Either[String, proto.Field] =
    if (depth(ty) > MaxDepth) Left(s"a column is nested more than $MaxDepth deep") else carried(ty)

  private def carried(ty: DataType): Either[String, proto.Field] = {
    def of(kind: TypeKind): Either[String, proto.Field] = Expressions
      .allOf(children(ty).map(carried))
      .map(fields => proto.Field.newBuilder.setKind(kind).addAllChildren(fields.asJava).build)
    ty match {
      case NullType => of(TypeKind.TYPE_KIND_UNKNOWN)
      case _: StringType => of(TypeKind.TYPE_KIND_STRING)
      case struct: StructType if struct.nonEmpty => of(TypeKind.TYPE_KIND_STRUCT)
      case _: ArrayType => of(TypeKind.TYPE_KIND_LIST)
      case _: MapType => of(TypeKind.TYPE_KIND_MAP)
      case _ if ColumnTypes.isVariant(ty) => of(TypeKind.TYPE_KIND_VARIANT)
      case _ if ColumnTypes.isShape(ty) => of(TypeKind.TYPE_KIND_BINARY).map(_.toBuilder.setId(ShapeId).build)
      case _ => field(ty)
    }
  }

  def depth(ty: DataType): Int = children(ty).map(depth(_) + 1).foldLeft(0)(_ max _)

  private def children(ty: DataType): Seq[DataType] = ty match {
    case struct: StructType => struct.map(_.dataType)
    case array: ArrayType => Seq(array.elementType)
    case map: MapType => Seq(map.keyType, map.valueType)
    case _ => Nil
  }

  def literal(value: Any, ty: DataType): proto.Literal = {
    val result = proto.Literal.newBuilder
    value match {
      case flag: Boolean => result.setBoolean(flag)
      case _: Float | _: Double => result.setReal(value.asInstanceOf[Number].doubleValue)
      case number: Number => result.setInteger(number.longValue)
      case number: Decimal =>
        val scaled = number.toJavaBigDecimal.setScale(ty.asInstanceOf[DecimalType].scale)
        result.setDecimal(ByteString.copyFrom(scaled.unscaledValue.toByteArray))
      case text: UTF8String => result.setBinary(ByteString.copyFrom(text.getBytes))
      case bytes: Array[Byte] => result.setBinary(ByteString.copyFrom(bytes))
      case _ =>
    }
    result.build
  }
}
