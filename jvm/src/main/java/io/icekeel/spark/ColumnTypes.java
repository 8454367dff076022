package io.icekeel.spark;

import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** How Spark's types nest in the library's arrays. */
public final class ColumnTypes {
  private ColumnTypes() {}

  public static List<DataType> children(DataType type) {
    if (type instanceof StructType) {
      return Arrays.stream(((StructType) type).fields())
          .map(StructField::dataType)
          .collect(Collectors.toList());
    } else if (type instanceof ArrayType) {
      return Arrays.asList(((ArrayType) type).elementType());
    } else if (type instanceof MapType) {
      MapType map = (MapType) type;
      return Arrays.asList(
          new StructType().add("key", map.keyType()).add("value", map.valueType()));
    }
    return isVariant(type)
        ? Arrays.asList(DataTypes.BinaryType, DataTypes.BinaryType)
        : Collections.emptyList();
  }

  /** By name, since not every Spark line has the type. */
  public static boolean isVariant(DataType type) {
    return type.typeName().equals("variant");
  }

  /** A geometry or a geography with one reference system, which its values then need not name. */
  public static boolean isShape(DataType type) {
    return type.typeName().matches("(geometry|geography)\\(\\d.*");
  }
}
