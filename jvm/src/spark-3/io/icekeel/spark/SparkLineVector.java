package io.icekeel.spark;

import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.vectorized.ColumnVector;

public abstract class SparkLineVector extends ColumnVector {
  protected SparkLineVector(DataType type) {
    super(type);
  }
}
