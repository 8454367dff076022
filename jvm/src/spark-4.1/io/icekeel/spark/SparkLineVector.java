package io.icekeel.spark;

import org.apache.spark.sql.catalyst.util.STUtils;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.GeometryType;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.unsafe.types.GeographyVal;
import org.apache.spark.unsafe.types.GeometryVal;

/** The part of a column vector that concerns types which not every Spark line has. */
public abstract class SparkLineVector extends ColumnVector {
  protected SparkLineVector(DataType type) {
    super(type);
  }

  /** Files hold plain WKB, and Spark's values start with an SRID. */
  @Override
  public GeometryVal getGeometry(int row) {
    return isNullAt(row)
        ? null
        : STUtils.stGeomFromWKB(getBinary(row), ((GeometryType) type).srid());
  }

  @Override
  public GeographyVal getGeography(int row) {
    return isNullAt(row) ? null : STUtils.stGeogFromWKB(getBinary(row));
  }
}
