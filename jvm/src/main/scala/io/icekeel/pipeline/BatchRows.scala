package io.icekeel.pipeline

import java.util.function.IntFunction

import scala.jdk.CollectionConverters._

import io.icekeel.jni.NativeBatch
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection
import org.apache.spark.sql.types._
import org.apache.spark.sql.vectorized.ColumnarBatch

/**
 * Gives a batch's rows as `UnsafeRow`s. No expression or writer may see a batch's own rows, structs, arrays
 * or maps: their generic `get` returns a number for a null, and before Spark 3.5.4 their `copy` loses nulls.
 * Spark's classes for them are final, so a column vector cannot mend that.
 */
final class BatchRows(types: Array[DataType]) {
  private val isPlain: Boolean = types.forall(BatchRows.hasPlainLayout)
  private val isNested: Boolean = types.exists(BatchRows.isNestedType)
  private lazy val toUnsafe: UnsafeProjection = UnsafeCopies.of(types.toSeq)

  def this(schema: StructType) = this(schema.fields.map(_.dataType))

  /** Each row is valid until the next is asked for. */
  def apply(batch: ColumnarBatch): Iterator[InternalRow] = batch match {
    case native: NativeBatch if isPlain => native.unsafeRows().asScala
    case rows: RowBatch => rows.rows.iterator
    case other => other.rowIterator.asScala.map(toUnsafe)
  }

  /** Rows by their place, for expressions alone, which read flat columns safely where they lie. */
  def forExpressions(batch: ColumnarBatch): IntFunction[InternalRow] = batch match {
    case rows: RowBatch => rows.rows(_)
    case _ if isNested => row => toUnsafe(batch.getRow(row))
    case _ => batch.getRow(_)
  }
}

object BatchRows {
  def isNested(schema: StructType): Boolean = schema.exists(column => isNestedType(column.dataType))

  private def isNestedType(ty: DataType): Boolean = ty match {
    case _: StructType | _: ArrayType | _: MapType => true
    case _ => false
  }

  /** Whether the library can make the rows. Variants and shapes have layouts of their own. */
  def hasPlainLayout(ty: DataType): Boolean = ty match {
    case struct: StructType => struct.forall(field => hasPlainLayout(field.dataType))
    case array: ArrayType => hasPlainLayout(array.elementType)
    case map: MapType => hasPlainLayout(map.keyType) && hasPlainLayout(map.valueType)
    case NullType | BooleanType | IntegerType | LongType | FloatType | DoubleType | DateType | TimestampType |
        TimestampNTZType | BinaryType | _: StringType | _: DecimalType =>
      true
    case _ => false
  }
}
