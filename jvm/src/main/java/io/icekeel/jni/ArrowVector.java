package io.icekeel.jni;

import io.icekeel.spark.ColumnTypes;
import io.icekeel.spark.SparkLineVector;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarArray;
import org.apache.spark.sql.vectorized.ColumnarMap;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * Reads an exported Arrow array where it lies, in the layout that the native {@code Type::to_arrow}
 * gives its type. One class serves every type, so that the JIT inlines each call in generated code.
 */
final class ArrowVector extends SparkLineVector {
  private final ArrowVector[] children;
  private final boolean isWideDecimal;
  private int offset;
  private int nulls;
  private long validity;
  private long values;
  private long stringBuffers;

  ArrowVector(DataType type) {
    super(type);
    children =
        ColumnTypes.children(type).stream().map(ArrowVector::new).toArray(ArrowVector[]::new);
    isWideDecimal = DecimalType.isByteArrayDecimalType(type);
  }

  static void pointAtChildren(ArrowVector[] vectors, long parent) {
    if (ArrowArray.childCount(parent) != vectors.length) {
      throw new IllegalStateException("A native batch does not have the shape of its schema");
    }
    for (int child = 0; child < vectors.length; child++) {
      vectors[child].pointAt(ArrowArray.child(parent, child));
    }
  }

  private void pointAt(long exported) {
    long buffers = ArrowArray.buffers(exported);
    int bufferCount = ArrowArray.bufferCount(exported);
    offset = ArrowArray.offset(exported);
    // An array of the null type has no buffers at all.
    nulls = bufferCount == 0 ? ArrowArray.length(exported) : ArrowArray.nullCount(exported);
    validity = bufferCount == 0 ? 0 : ArrowArray.pointer(buffers, 0);
    values = bufferCount < 2 ? 0 : ArrowArray.pointer(buffers, 1);
    stringBuffers = buffers + 16;
    pointAtChildren(children, exported);
  }

  /** The batch's handle owns the memory. */
  @Override
  public void close() {}

  @Override
  public boolean hasNull() {
    return nulls != 0;
  }

  @Override
  public int numNulls() {
    return nulls;
  }

  @Override
  public boolean isNullAt(int row) {
    return nulls != 0 && (validity == 0 || !bit(validity, row));
  }

  private boolean bit(long bitmap, int row) {
    int index = offset + row;
    return (Platform.getByte(null, bitmap + (index >>> 3)) >> (index & 7) & 1) != 0;
  }

  private long slot(int row, long width) {
    return values + width * (offset + row);
  }

  @Override
  public boolean getBoolean(int row) {
    return bit(values, row);
  }

  @Override
  public byte getByte(int row) {
    return (byte) getInt(row);
  }

  @Override
  public short getShort(int row) {
    return (short) getInt(row);
  }

  @Override
  public int getInt(int row) {
    return Platform.getInt(null, slot(row, 4));
  }

  @Override
  public long getLong(int row) {
    return Platform.getLong(null, slot(row, 8));
  }

  @Override
  public float getFloat(int row) {
    return Platform.getFloat(null, slot(row, 4));
  }

  @Override
  public double getDouble(int row) {
    return Platform.getDouble(null, slot(row, 8));
  }

  @Override
  public Decimal getDecimal(int row, int precision, int scale) {
    if (isNullAt(row)) {
      return null;
    }
    return isWideDecimal
        ? wideDecimal(row, precision, scale)
        : Decimal.createUnsafe(getLong(row), precision, scale);
  }

  private Decimal wideDecimal(int row, int precision, int scale) {
    long low = Platform.getLong(null, slot(row, 16));
    long high = Platform.getLong(null, slot(row, 16) + 8);
    BigDecimal value =
        high == low >> 63
            ? BigDecimal.valueOf(low, scale)
            : new BigDecimal(
                new BigInteger(ByteBuffer.allocate(16).putLong(high).putLong(low).array()), scale);
    return Decimal.apply(value, precision, scale);
  }

  private long bytesOf(long view, int length) {
    if (length <= ArrowArray.INLINE_BYTES) {
      return view + 4;
    }
    return ArrowArray.pointer(stringBuffers, Platform.getInt(null, view + 8))
        + Platform.getInt(null, view + 12);
  }

  @Override
  public UTF8String getUTF8String(int row) {
    if (isNullAt(row)) {
      return null;
    }
    long view = slot(row, ArrowArray.VIEW_BYTES);
    int length = Platform.getInt(null, view);
    return UTF8String.fromAddress(null, bytesOf(view, length), length);
  }

  @Override
  public byte[] getBinary(int row) {
    return isNullAt(row) ? null : getUTF8String(row).getBytes();
  }

  @Override
  public ColumnarArray getArray(int row) {
    if (isNullAt(row)) {
      return null;
    }
    int start = getInt(row);
    return new ColumnarArray(children[0], start, getInt(row + 1) - start);
  }

  @Override
  public ColumnarMap getMap(int row) {
    if (isNullAt(row)) {
      return null;
    }
    int start = getInt(row);
    ArrowVector[] entry = children[0].children;
    return new ColumnarMap(entry[0], entry[1], start, getInt(row + 1) - start);
  }

  @Override
  public ColumnVector getChild(int ordinal) {
    return children[ordinal];
  }
}
