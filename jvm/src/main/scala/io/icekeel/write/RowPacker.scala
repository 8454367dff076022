package io.icekeel.write

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{
  BoundReference,
  Cast,
  JoinedRow,
  UnsafeProjection,
  UnsafeRow
}
import org.apache.spark.sql.types._

/** Gives a row the bytes that the native writer reads. Most rows have them already. */
private final class RowPacker(schema: StructType) {
  val packedSchema: StructType = widen(schema).asInstanceOf[StructType]

  private val isWideEnough: Boolean = packedSchema == schema
  private val joined: JoinedRow = new JoinedRow

  private lazy val project: UnsafeProjection =
    UnsafeProjection.create(schema.zipWithIndex.map { case (field, index) =>
      val column = BoundReference(index, field.dataType, nullable = true)
      if (widen(field.dataType) == field.dataType) column
      else Cast(column, widen(field.dataType), Some("UTC"))
    })

  /** `lineage` may be null. A row that already ends in its lineage, as in a compaction, keeps its own. */
  def pack(row: InternalRow, lineage: InternalRow): UnsafeRow = row match {
    case packed: UnsafeRow if isWideEnough && packed.numFields == schema.length => packed
    case _ => project(if (lineage == null) row else joined(row, lineage))
  }

  /** Iceberg has no integer narrower than 32 bits. */
  private def widen(ty: DataType): DataType = ty match {
    case ByteType | ShortType => IntegerType
    case StructType(fields) => StructType(fields.map(field => field.copy(dataType = widen(field.dataType))))
    case list: ArrayType => list.copy(elementType = widen(list.elementType))
    case map: MapType => map.copy(keyType = widen(map.keyType), valueType = widen(map.valueType))
    case _ => ty
  }
}
