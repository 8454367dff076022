package io.icekeel.exchange

import java.math.{BigDecimal, BigInteger}
import java.nio.{ByteBuffer, ByteOrder}

import scala.jdk.CollectionConverters._

import io.icekeel.spark.{ColumnTypes, SparkLineVector}
import org.apache.spark.sql.types._
import org.apache.spark.sql.vectorized.{ColumnVector, ColumnarArray, ColumnarBatch, ColumnarMap}
import org.apache.spark.unsafe.types.UTF8String

/**
 * Reads the next array of a frame with no library. `native/shuffle/src/frame.rs` describes the format. The
 * fields are read in the order in which they lie.
 */
private final class FrameVector(ty: DataType, count: Int, frame: ByteBuffer) extends SparkLineVector(ty) {
  private val validity: Int = if (frame.get() == 0) -1 else skip((count + 7) / 8)
  private val isWide: Boolean = DecimalType.isByteArrayDecimalType(ty)
  private val childTypes: Seq[DataType] = ColumnTypes.children(ty).asScala.toSeq

  /** The values, or for a type with lengths the start of each value and the end of the last. */
  private val numbers: Array[Long] = ty match {
    case IntegerType | DateType | FloatType => widened(4)
    case LongType | DoubleType | TimestampType | TimestampNTZType | _: DecimalType if !isWide => widened(8)
    case _: ArrayType | _: MapType => widened(4).scanLeft(0L)(_ + _)
    case NullType | BooleanType | _: DecimalType | _: StructType => Array.empty
    case _ => if (childTypes.isEmpty) widened(4).scanLeft(0L)(_ + _) else Array.empty
  }
  private val hasLengths: Boolean = numbers.length > count
  private val values: Int = skip(
    if (ty == BooleanType) (count + 7) / 8
    else if (isWide) 16 * count
    else if (hasLengths && childTypes.isEmpty) numbers.last.toInt
    else 0)
  private val children: Array[FrameVector] =
    childTypes.map(new FrameVector(_, if (hasLengths) numbers.last.toInt else count, frame)).toArray

  /** Returns where it was. */
  private def skip(bytes: Int): Int = {
    val start = frame.position()
    frame.position(start + bytes)
    start
  }

  private def widened(width: Int): Array[Long] = {
    def unsigned(bytes: Int): Long = bytes match {
      case 1 => frame.get() & 0xffL
      case 2 => frame.getShort() & 0xffffL
      case 4 => frame.getInt() & 0xffffffffL
      case _ => frame.getLong()
    }
    val kept = frame.get().toInt
    val first = unsigned(width)
    val high = if (kept == width) 0 else first >>> (8 * kept) << (8 * kept)
    Array.fill(count)(high | unsigned(kept))
  }

  private def bit(bitmap: Int, row: Int): Boolean = (frame.get(bitmap + row / 8) >> (row % 8) & 1) != 0

  private def length(row: Int): Int = getInt(row + 1) - getInt(row)

  override def close(): Unit = ()
  override def hasNull: Boolean = validity >= 0
  override def numNulls: Int = (0 until count).count(isNullAt)
  override def isNullAt(row: Int): Boolean = hasNull && !bit(validity, row)
  override def getBoolean(row: Int): Boolean = bit(values, row)
  override def getByte(row: Int): Byte = numbers(row).toByte
  override def getShort(row: Int): Short = numbers(row).toShort
  override def getInt(row: Int): Int = numbers(row).toInt
  override def getLong(row: Int): Long = numbers(row)
  override def getFloat(row: Int): Float = java.lang.Float.intBitsToFloat(getInt(row))
  override def getDouble(row: Int): Double = java.lang.Double.longBitsToDouble(numbers(row))
  override def getChild(ordinal: Int): ColumnVector = children(ordinal)

  override def getDecimal(row: Int, precision: Int, scale: Int): Decimal =
    if (isNullAt(row)) null
    else if (!isWide) Decimal.createUnsafe(numbers(row), precision, scale)
    else {
      val digits = frame.array.slice(values + 16 * row, values + 16 * (row + 1)).reverse
      Decimal(new BigDecimal(new BigInteger(digits), scale), precision, scale)
    }

  override def getUTF8String(row: Int): UTF8String =
    if (isNullAt(row)) null else UTF8String.fromBytes(frame.array, values + getInt(row), length(row))

  override def getBinary(row: Int): Array[Byte] = if (isNullAt(row)) null else getUTF8String(row).getBytes

  override def getArray(row: Int): ColumnarArray =
    if (isNullAt(row)) null else new ColumnarArray(children(0), getInt(row), length(row))

  override def getMap(row: Int): ColumnarMap =
    if (isNullAt(row)) null
    else new ColumnarMap(children(0).getChild(0), children(0).getChild(1), getInt(row), length(row))
}

private object FrameVector {
  def batchOf(bytes: Array[Byte], schema: StructType): ColumnarBatch = {
    val frame = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN)
    val rows = frame.getLong().toInt
    new ColumnarBatch(
      schema.fields.map(field => new FrameVector(field.dataType, rows, frame): ColumnVector),
      rows)
  }
}
