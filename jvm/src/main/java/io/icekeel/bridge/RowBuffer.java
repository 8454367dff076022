package io.icekeel.bridge;

import java.math.BigInteger;
import java.util.Arrays;
import java.util.Locale;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.types.UTF8String;

/** Gathers Spark rows of primitive columns into Arrow arrays off the heap. For one thread. */
public final class RowBuffer implements AutoCloseable {
  private static final int MAX_ROWS = 4096;
  private static final int SLOT_BYTES = 16;

  /** What the fixed-width values, and what the strings, may each take before the buffer is full. */
  private static final int PART_BYTES = 4 << 20;

  private static final long[] NO_CHILDREN = {};

  private enum Kind {
    BOOLEAN,
    BYTE,
    SHORT,
    INT,
    LONG,
    FLOAT,
    DOUBLE,
    DECIMAL64,
    DECIMAL128,
    STRING,
    BINARY
  }

  private static final class Column {
    Kind kind;
    DecimalType decimal;
    long array;
    long validity;
    long values;
    int nulls;
  }

  private final Column[] columns;
  private final int capacity;
  private long memory;
  private int size;

  /** The long strings of every column, after eight bytes that say how many there are. */
  private long strings;

  private long stringCapacity;
  private int stringBytes;

  public RowBuffer(StructType schema) {
    columns =
        Arrays.stream(schema.fields())
            .map(field -> columnOf(field.dataType()))
            .toArray(Column[]::new);
    capacity =
        Math.max(128, Math.min(MAX_ROWS, PART_BYTES / SLOT_BYTES / columns.length) / 128 * 128);
    long columnBytes = (long) capacity * SLOT_BYTES + capacity / 8 + ArrowArray.bytesFor(4, 0);
    memory = Platform.allocateMemory(columnBytes * columns.length);
    for (int index = 0; index < columns.length; index++) {
      Column column = columns[index];
      column.values = memory + columnBytes * index;
      column.validity = column.values + (long) capacity * SLOT_BYTES;
      column.array = column.validity + capacity / 8;
    }
    reserveStrings(0);
    clear();
  }

  private static Column columnOf(DataType type) {
    Column column = new Column();
    if (type instanceof DecimalType) {
      column.decimal = (DecimalType) type;
      column.kind = DecimalType.isByteArrayDecimalType(type) ? Kind.DECIMAL128 : Kind.DECIMAL64;
    } else if (type instanceof StringType) {
      column.kind = Kind.STRING;
    } else if (type.equals(DataTypes.DateType) || type.equals(DataTypes.IntegerType)) {
      column.kind = Kind.INT;
    } else if (type.equals(DataTypes.TimestampType) || type.equals(DataTypes.TimestampNTZType)) {
      column.kind = Kind.LONG;
    } else {
      column.kind = Kind.valueOf(type.typeName().toUpperCase(Locale.ROOT));
    }
    return column;
  }

  public int capacity() {
    return capacity;
  }

  public int size() {
    return size;
  }

  public boolean isFull() {
    return size == capacity || stringBytes >= PART_BYTES;
  }

  public void append(InternalRow row) {
    if (size == capacity || memory == 0) {
      throw new IllegalStateException("The row buffer is full or closed");
    }
    for (int index = 0; index < columns.length; index++) {
      Column column = columns[index];
      if (row.isNullAt(index)) {
        column.nulls++;
        putBit(column.validity, false);
      } else {
        put(column, row, index);
      }
    }
    size++;
  }

  private void put(Column column, InternalRow row, int index) {
    long values = column.values;
    switch (column.kind) {
      case BOOLEAN -> putBit(values, row.getBoolean(index));
      case BYTE -> Platform.putInt(null, values + 4L * size, row.getByte(index));
      case SHORT -> Platform.putInt(null, values + 4L * size, row.getShort(index));
      case INT -> Platform.putInt(null, values + 4L * size, row.getInt(index));
      case LONG -> Platform.putLong(null, values + 8L * size, row.getLong(index));
      case FLOAT -> Platform.putFloat(null, values + 4L * size, row.getFloat(index));
      case DOUBLE -> Platform.putDouble(null, values + 8L * size, row.getDouble(index));
      case DECIMAL64 ->
          Platform.putLong(null, values + 8L * size, decimal(column, row, index).toUnscaledLong());
      case DECIMAL128 -> {
        BigInteger unscaled = decimal(column, row, index).toJavaBigDecimal().unscaledValue();
        Platform.putLong(null, values + 16L * size, unscaled.longValue());
        Platform.putLong(null, values + 16L * size + 8, unscaled.shiftRight(64).longValue());
      }
      case STRING -> putView(values, row.getUTF8String(index));
      case BINARY -> putView(values, UTF8String.fromBytes(row.getBinary(index)));
    }
  }

  /**
   * Only a row that Spark has not encoded can hold a decimal of another scale than its column's.
   */
  private static Decimal decimal(Column column, InternalRow row, int index) {
    DecimalType type = column.decimal;
    Decimal value = row.getDecimal(index, type.precision(), type.scale());
    if (value.scale() != type.scale() || value.precision() > type.precision()) {
      throw new IllegalArgumentException(
          "Cannot write a decimal("
              + value.precision()
              + ","
              + value.scale()
              + ") as "
              + type.simpleString());
    }
    return value;
  }

  private void putBit(long bitmap, boolean value) {
    long address = bitmap + (size >>> 3);
    int others = Platform.getByte(null, address) & ~(1 << (size & 7));
    Platform.putByte(null, address, (byte) (value ? others | 1 << (size & 7) : others));
  }

  private void putView(long views, UTF8String value) {
    long view = views + (long) ArrowArray.VIEW_BYTES * size;
    int length = value.numBytes();
    Platform.putLong(null, view, length);
    Platform.putLong(null, view + 8, 0);
    if (length <= ArrowArray.INLINE_BYTES) {
      value.writeToMemory(null, view + 4);
      return;
    }
    reserveStrings(length);
    long bytes = strings + Long.BYTES + stringBytes;
    value.writeToMemory(null, bytes);
    Platform.putInt(null, view + 4, Platform.getInt(null, bytes));
    Platform.putInt(null, view + 12, stringBytes);
    stringBytes += length;
  }

  private void reserveStrings(int more) {
    long needed = (long) Long.BYTES + stringBytes + more;
    if (needed > Integer.MAX_VALUE) {
      throw new IllegalArgumentException("A row's strings and binaries pass the limit of 2 GiB");
    }
    if (needed > stringCapacity) {
      long grown = Math.max(needed, Math.min(2 * needed, 2L * PART_BYTES));
      strings =
          strings == 0
              ? Platform.allocateMemory(grown)
              : Platform.reallocateMemory(strings, stringCapacity, grown);
      stringCapacity = grown;
    }
  }

  /** Returns the address of each column's {@code ArrowArray}, valid until the next change. */
  long[] export() {
    Platform.putLong(null, strings, stringBytes);
    long[] arrays = new long[columns.length];
    for (int index = 0; index < columns.length; index++) {
      Column column = columns[index];
      long[] buffers =
          column.kind == Kind.STRING || column.kind == Kind.BINARY
              ? new long[] {column.validity, column.values, strings + Long.BYTES, strings}
              : new long[] {column.validity, column.values};
      ArrowArray.fill(column.array, size, column.nulls, buffers, NO_CHILDREN);
      arrays[index] = column.array;
    }
    return arrays;
  }

  void clear() {
    size = 0;
    stringBytes = 0;
    for (Column column : columns) {
      column.nulls = 0;
      Platform.setMemory(column.validity, (byte) -1, capacity / 8);
    }
  }

  @Override
  public void close() {
    Platform.freeMemory(memory);
    Platform.freeMemory(strings);
    memory = 0;
    strings = 0;
  }
}
