package io.icekeel.verify

import io.icekeel.report.TaskUsage
import io.icekeel.{IcekeelException, Settings}
import io.icekeel.storage.Secrets
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{SpecializedGetters, UnsafeRow}
import org.apache.spark.sql.catalyst.util.ArrayData
import org.apache.spark.sql.types._
import org.slf4j.LoggerFactory

/** Finds where two rows differ. Values are a table's secrets, so no message holds one. */
object Difference {
  def failure(file: String, what: String): IcekeelException = new IcekeelException(
    IcekeelException.Kind.Difference,
    s"${Settings.VerifyFraction.key} found that Icekeel and iceberg-java differ in ${Secrets.hide(file)}: $what")

  def unapply(failure: Throwable): Option[IcekeelException] =
    Some(failure).collect {
      case ours: IcekeelException if ours.kind == IcekeelException.Kind.Difference => ours
    }

  /** For a task that goes on with Java's `substitute`. */
  def log(found: IcekeelException, substitute: String, usage: TaskUsage): Unit = {
    usage.foundDifference()
    LoggerFactory
      .getLogger(getClass)
      .error(s"${found.getMessage}. The task goes on with iceberg-java's $substitute.")
  }

  /** The path of the first column that differs. */
  def between(ours: UnsafeRow, java: UnsafeRow, schema: StructType): Option[String] =
    if (ours == java) None else inStruct(ours, java, schema)

  private def inStruct(ours: InternalRow, java: InternalRow, schema: StructType): Option[String] =
    first(schema.size)(at => inValue(ours, java, at, schema(at).dataType).map(schema(at).name + _))

  private def inArray(ours: ArrayData, java: ArrayData, ty: DataType, name: String): Option[String] =
    if (ours.numElements() != java.numElements()) Some("")
    else first(ours.numElements())(inValue(ours, java, _, ty)).map(s".$name" + _)

  /** The rest of the path, which is empty for the value itself. */
  private def inValue(
      ours: SpecializedGetters,
      java: SpecializedGetters,
      at: Int,
      ty: DataType): Option[String] =
    if (ours.isNullAt(at) || java.isNullAt(at)) Some("").filter(_ => ours.isNullAt(at) != java.isNullAt(at))
    else
      ty match {
        case struct: StructType =>
          inStruct(ours.getStruct(at, struct.size), java.getStruct(at, struct.size), struct).map("." + _)
        case list: ArrayType => inArray(ours.getArray(at), java.getArray(at), list.elementType, "element")
        case map: MapType =>
          inArray(ours.getMap(at).keyArray(), java.getMap(at).keyArray(), map.keyType, "key")
            .orElse(
              inArray(ours.getMap(at).valueArray(), java.getMap(at).valueArray(), map.valueType, "value"))
        // Boxed floats tell -0.0 from 0.0, and take all NaNs for one.
        case _ if UnsafeRow.isMutable(ty) =>
          Some("").filterNot(_ => ours.get(at, ty).equals(java.get(at, ty)))
        case _ => Some("").filterNot(_ => ours.getBinary(at).sameElements(java.getBinary(at)))
      }

  private def first(count: Int)(find: Int => Option[String]): Option[String] =
    Iterator.range(0, count).map(find).collectFirst { case Some(path) => path }
}
