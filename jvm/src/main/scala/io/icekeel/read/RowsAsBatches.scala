package io.icekeel.read

import io.icekeel.spark.SparkLine
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.util.{ArrayData, GenericArrayData}
import org.apache.spark.sql.connector.metric.CustomTaskMetric
import org.apache.spark.sql.connector.read.PartitionReader
import org.apache.spark.sql.types.{ArrayType, BinaryType, DataType, Decimal, MapType, StructType}
import org.apache.spark.sql.vectorized.{ColumnVector, ColumnarArray, ColumnarBatch, ColumnarMap}
import org.apache.spark.unsafe.types.UTF8String

/**
 * Lets Iceberg's row reader serve a scan that was planned as columnar. Each row is a batch, so that the
 * current input file is always the row's.
 */
private final class RowsAsBatches(rows: PartitionReader[InternalRow], schema: StructType)
    extends PartitionReader[ColumnarBatch] {
  override def next(): Boolean = rows.next()

  override def get(): ColumnarBatch = RowsAsBatches.of(rows.get(), schema)

  override def currentMetricsValues(): Array[CustomTaskMetric] = rows.currentMetricsValues()

  override def close(): Unit = rows.close()
}

private object RowsAsBatches {
  def of(row: InternalRow, schema: StructType): ColumnarBatch = {
    val root = new ValuesVector(schema, new GenericArrayData(Array[Any](row)))
    new ColumnarBatch(Array.tabulate(schema.size)(root.getChild), 1)
  }
}

/** Shows values in Spark's internal form as a column. */
private final class ValuesVector(ty: DataType, values: ArrayData) extends ColumnVector(ty) {
  override def close(): Unit = ()
  override def hasNull: Boolean = numNulls > 0
  override def numNulls: Int = (0 until values.numElements()).count(values.isNullAt)
  override def isNullAt(row: Int): Boolean = values.isNullAt(row)
  override def getBoolean(row: Int): Boolean = values.getBoolean(row)
  override def getByte(row: Int): Byte = values.getByte(row)
  override def getShort(row: Int): Short = values.getShort(row)
  override def getInt(row: Int): Int = values.getInt(row)
  override def getLong(row: Int): Long = values.getLong(row)
  override def getFloat(row: Int): Float = values.getFloat(row)
  override def getDouble(row: Int): Double = values.getDouble(row)
  override def getDecimal(row: Int, precision: Int, scale: Int): Decimal =
    values.getDecimal(row, precision, scale)
  override def getUTF8String(row: Int): UTF8String = values.getUTF8String(row)
  override def getBinary(row: Int): Array[Byte] = SparkLine.bytesOf(values.get(row, ty))

  override def getArray(row: Int): ColumnarArray = {
    val elements = values.getArray(row)
    new ColumnarArray(
      new ValuesVector(ty.asInstanceOf[ArrayType].elementType, elements),
      0,
      elements.numElements())
  }

  override def getMap(row: Int): ColumnarMap = {
    val (map, mapType) = (values.getMap(row), ty.asInstanceOf[MapType])
    val (keys, items) = (
      new ValuesVector(mapType.keyType, map.keyArray()),
      new ValuesVector(mapType.valueType, map.valueArray()))
    new ColumnarMap(keys, items, 0, map.numElements())
  }

  /** A struct's fields, or a variant's two parts. */
  private lazy val children: Array[ColumnVector] = {
    def child(childType: DataType)(part: Any => Any): ColumnVector = {
      val parts = Array.tabulate[Any](values.numElements())(row =>
        if (isNullAt(row)) null else part(values.get(row, ty)))
      new ValuesVector(childType, new GenericArrayData(parts))
    }
    ty match {
      case struct: StructType =>
        struct.fields.zipWithIndex.map { case (f, i) =>
          child(f.dataType)(_.asInstanceOf[InternalRow].get(i, f.dataType))
        }
      case _ => Array.tabulate(2)(part => child(BinaryType)(SparkLine.variantPart(_, part)))
    }
  }

  override def getChild(ordinal: Int): ColumnVector = children(ordinal)
}
