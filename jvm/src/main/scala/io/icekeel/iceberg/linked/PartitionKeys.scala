package io.icekeel.iceberg.linked

import java.lang.reflect.Method

import org.apache.iceberg.{PartitionKey, PartitionSpec, Schema, StructLike}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.types.StructType

/** Gives the partition of a Spark row, by Iceberg's own transforms. */
private final class PartitionKeys(spec: PartitionSpec, schema: Schema, rowSchema: StructType) {
  private lazy val key: PartitionKey = new PartitionKey(spec, schema)
  // Iceberg 1.5 takes only Spark's types.
  private val rowAsStruct: StructLike = Reflect
    .optionalConstruct[StructLike]("InternalRowWrapper", rowSchema, schema.asStruct)
    .getOrElse(Reflect.construct[StructLike]("InternalRowWrapper", rowSchema))
  private val wrapRow: Method =
    Reflect.accessible(rowAsStruct.getClass.getDeclaredMethod("wrap", classOf[InternalRow]))

  /** Valid until the next call. */
  def of(row: InternalRow): PartitionKey = {
    key.partition(wrapRow.invoke(rowAsStruct, row).asInstanceOf[StructLike])
    key
  }
}
