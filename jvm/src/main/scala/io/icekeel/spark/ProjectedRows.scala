package io.icekeel.spark

import org.apache.spark.sql.catalyst.ProjectingInternalRow
import org.apache.spark.sql.types.StructField

/** The type of such a row's ordinals differs between releases. */
object ProjectedRows {
  def ordinalsOf(projection: ProjectingInternalRow): Seq[Int] =
    projection.productElement(1).asInstanceOf[Seq[Int]]

  def withField(projection: ProjectingInternalRow, field: StructField, ordinal: Int): ProjectingInternalRow =
    classOf[ProjectingInternalRow].getConstructors.head
      .newInstance(projection.schema.add(field), ordinalsOf(projection).toVector :+ ordinal)
      .asInstanceOf[ProjectingInternalRow]
}
