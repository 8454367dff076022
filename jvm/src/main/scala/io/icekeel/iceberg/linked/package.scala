package io.icekeel.iceberg

import org.apache.iceberg.{ContentFile, IcebergBuild}
import org.apache.iceberg.types.{Type, Types}

/**
 * The only package that names Iceberg's classes. For Spark 3 it is compiled against Iceberg 1.5, so it
 * reaches whatever is newer by name.
 */
package object linked {
  private[linked] val isBefore112: Boolean =
    Iceberg.minorOf(Iceberg.versionIn(classOf[IcebergBuild])).exists(_ < 12)

  /** The ids that the specification reserves for row lineage. */
  private[linked] val RowIdField: Int = Int.MaxValue - 107
  private[linked] val LastUpdatedField: Int = Int.MaxValue - 108

  /** Iceberg has its own `location` from 1.7 on. */
  implicit final class Located(private val file: ContentFile[_]) extends AnyVal {
    @scala.annotation.nowarn("cat=deprecation")
    def location: String = file.path.toString
  }

  /** The name of its `TypeID`. */
  private[linked] def kindOf(ty: Type): String = ty.typeId.name

  private[linked] def initialDefaultOf(field: Types.NestedField): AnyRef =
    Reflect.optionalCall[AnyRef](field, "initialDefault").orNull
}
