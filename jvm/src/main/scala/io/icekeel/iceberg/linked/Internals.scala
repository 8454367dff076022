package io.icekeel.iceberg.linked

import java.lang.reflect.Member
import java.util.{Map => JMap}

import io.icekeel.spark.{Linkage, SparkLine}
import org.apache.iceberg.{DataFile, FileFormat, ScanTaskGroup, Schema, Table}
import org.apache.iceberg.types.Types
import org.apache.spark.broadcast.Broadcast
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.types.StructType

/**
 * What tasks take from Iceberg's Spark classes by reflection. A vendor's build can differ in any of it, so
 * the driver looks for all of it first. What only the driver takes needs no entry: the gate declines then.
 */
private object Internals {
  val FanoutNames: Seq[String] = Seq("useFanoutWriter", "partitionedFanoutEnabled", "fanoutWriterEnabled")

  private final class Owner(name: String) {
    private val owner: Class[_] = Reflect.sourceClass(name)

    private def needs[M <: Member](what: String, members: Class[_] => Array[M])(fits: M => Boolean): Owner =
      if (Reflect.lineageOf(owner).flatMap(members(_).iterator).exists(fits)) this
      else throw new NoSuchElementException(s"${owner.getName}.$what")

    def field(kind: Class[_], names: String*): Owner = needs(names.head, _.getDeclaredFields)(field =>
      names.contains(field.getName) && kind.isAssignableFrom(field.getType))

    def method(kind: Class[_], parameters: Int, names: String*): Owner =
      needs(names.head, _.getDeclaredMethods)(method =>
        names.contains(method.getName) && method.getParameterCount == parameters &&
          kind.isAssignableFrom(method.getReturnType))

    def constructor(forms: Seq[Class[_]]*): Owner =
      needs("<init>", _ => owner.getDeclaredConstructors)(made =>
        forms.contains(made.getParameterTypes.toSeq))
  }

  def firstMissing: Option[String] =
    Linkage.firstMissing(classOf[LinkedIceberg], "io.icekeel.iceberg.linked", "org.apache.iceberg").orElse {
      try { lookUpScans(); lookUpWrites(); None }
      catch {
        case missing @ (_: NoSuchElementException | _: ReflectiveOperationException) =>
          Some(missing.getMessage)
      }
    }

  private def lookUpScans(): Unit = new Owner("SparkInputPartition")
    .method(classOf[Table], 0, "table")
    .method(classOf[ScanTaskGroup[_]], 0, "taskGroup")
    .method(classOf[Boolean], 0, "isCaseSensitive")
    .method(classOf[Schema], 0, ScanMembers.ProjectionNames: _*)
    .field(classOf[ScanTaskGroup[_]], "taskGroup")
    .field(classOf[Schema], ScanMembers.ProjectionNames: _*): Unit

  private def lookUpWrites(): Unit = {
    def factory(name: String): Owner =
      new Owner(name)
        .field(classOf[Broadcast[_]], "tableBroadcast")
        .field(classOf[JMap[_, _]], "writeProperties")
    def settings(owner: Owner, schema: String, format: String, size: String): Owner = owner
      .field(classOf[Schema], schema)
      .field(classOf[FileFormat], format)
      .field(classOf[Long], size)
      .field(classOf[Boolean], FanoutNames: _*)
      .field(classOf[String], "queryId")
    settings(factory("SparkWrite$WriterFactory"), "writeSchema", "format", "targetFileSize")
      .field(classOf[StructType], "dsSchema")
      .field(classOf[Int], "outputSpecId")
    factory("SparkPositionDeltaWrite$PositionDeltaWriteFactory").field(classOf[AnyRef], "context")
    settings(
      new Owner("SparkPositionDeltaWrite$Context"),
      "dataSchema",
      "dataFileFormat",
      "targetDataFileSize")
    val files = classOf[Array[DataFile]]
    new Owner("SparkWrite$TaskCommit")
      .constructor(Seq(files))
      .method(files, 0, "files")
      .method(Void.TYPE, 0, "reportOutputMetrics")
    new Owner("SparkPositionDeltaWrite$DeltaTaskCommit").field(files, "dataFiles")
    new Owner("InternalRowWrapper")
      .constructor(Seq(classOf[StructType]), Seq(classOf[StructType], classOf[Types.StructType]))
      .method(classOf[AnyRef], 1, "wrap")
    val builder = new Owner("SparkFileWriterFactory$Builder").constructor(Seq(classOf[Table]))
    Seq("dataFileFormat", "dataSchema", "dataSparkType", "dataSortOrder", "writeProperties")
      .foreach(builder.method(classOf[AnyRef], 1, _))
    builder.method(classOf[AnyRef], 0, "build")
    if (SparkLine.passesLineageApart)
      new Owner("ExtractRowLineage")
        .constructor(Seq(classOf[Schema]))
        .method(classOf[InternalRow], 1, "apply")
    Reflect.constant("io.ClusteredWriter", "NOT_CLUSTERED_ROWS_ERROR_MSG_TEMPLATE"): Unit
  }
}
