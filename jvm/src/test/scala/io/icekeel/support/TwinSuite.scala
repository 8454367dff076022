package io.icekeel.support

import java.nio.ByteBuffer
import java.util.{Map => JMap}

import scala.jdk.CollectionConverters._

import io.icekeel.dev.SqlTab
import munit.Location
import org.apache.iceberg.{DataFile}
import org.apache.iceberg.types.Type.TypeID
import org.apache.iceberg.util.ByteBuffers

/** Compares a table that Icekeel wrote with one that iceberg-java wrote by the same statements. */
abstract class TwinSuite extends SqlSuite {
  def createNatively(query: String, clauses: String = "", catalog: String = "lake")(
      properties: (String, Any)*): String = {
    val table = unique(s"$catalog.db.t")
    writeNatively(s"CREATE TABLE $table USING iceberg $clauses ${tableProperties(properties)} AS $query")
    table
  }

  /** Writes `query` with both writers, and returns our table and Java's. */
  def compare(query: String, clauses: String = "")(properties: (String, Any)*)(implicit
      at: Location): (String, String) = {
    val (ours, java) =
      (createNatively(query, clauses)(properties: _*), createAs(query, clauses)(properties: _*))
    assertSameTables(ours, java)
    (ours, java)
  }

  final class Twins(make: => String) {
    val (ours: String, java: String) = (make, make)

    def both(statement: String => String)(implicit at: Location): SqlTab = {
      val tab = writeNatively(statement(ours))
      byJava(statement(java))
      assertSameTables(ours, java)
      tab
    }

    def alter(change: String): Unit = byJava(s"ALTER TABLE $ours $change", s"ALTER TABLE $java $change")
  }

  def assertSameTables(ours: String, java: String)(implicit at: Location): Unit = {
    val lineage = if (hasLineage(ours)) ", _last_updated_sequence_number" else ""
    assertEquals(check(s"SELECT *$lineage FROM $ours"), off(rowsOf(sql(s"SELECT *$lineage FROM $java"))))
    // A writer that goes on with Java starts new files, so then only the partitions can be compared.
    if (mayUseNet) assertEquals(partitions(ours), partitions(java))
    else {
      assertEquals(recorded(ours), recorded(java))
      assertEquals(summaries(ours), summaries(java))
    }
  }

  def assertNoLarger(ours: String, java: String)(implicit at: Location): Unit = {
    val Seq(size, javaSize) = Seq(ours, java).map(dataFiles(_).map(_.fileSizeInBytes).sum): @unchecked
    assert(size < javaSize * 1.05, s"$size against $javaSize")
  }

  private def partitions(table: String): Map[String, Long] = dataFiles(table)
    .groupBy(_.location.replaceAll(".*/data/|[^/]*$", ""))
    .map { case (partition, files) => (partition, files.map(_.recordCount).sum) }

  private def summaries(table: String): Seq[Any] = iceberg(table).snapshots.asScala.toSeq.map { snapshot =>
    val summary = snapshot.summary.asScala.filterNot { case (key, _) =>
      key.endsWith("-size") || key.matches(".*(queryId|snapshot-id)")
    }
    (snapshot.operation, summary.toSeq.sorted)
  }

  /** All that manifests record, apart from sizes and the parts of a name that differ each time. */
  private def recorded(table: String): Seq[String] = {
    val schema = iceberg(table).schema
    // Iceberg 1.11 leaves the rows in which a struct is null out of the counts of its floats.
    def isMiscounted(id: Integer): Boolean =
      isIcebergBefore(12) && schema.asStruct.field(id.intValue) == null &&
        Option(schema.findType(id.intValue)).exists(ty => Set(TypeID.FLOAT, TypeID.DOUBLE)(ty.typeId))
    // Before 1.9 it also counts what lies in lists and maps, which no reader uses.
    def isExtra(id: Integer): Boolean = isIcebergBefore(9) && schema.accessorForField(id.intValue) == null
    def show(value: Any): String = value match {
      case bytes: ByteBuffer => SqlSuite.render(ByteBuffers.toByteArray(bytes))
      case other => String.valueOf(other)
    }
    def sorted(metric: JMap[Integer, _], skip: Integer => Boolean = _ => false) =
      Option(metric).map(_.asScala.toSeq.filterNot(entry => skip(entry._1)).sortBy(_._1.intValue).map {
        case (id, value) => (id, show(value))
      })
    def nameOf(file: DataFile): String =
      file.location
        .replaceAll(".*/data/", "")
        .replaceAll("-\\d+-[0-9a-f-]{36}-", "-task-query-")
        .replaceAll("-[0-9a-f]{32}-", "-")
    def describe(file: DataFile): String = Seq[Any](
      nameOf(file).replaceAll("\\d+\\.parquet$", ""),
      (0 until file.partition.size).map(n => show(file.partition.get(n, classOf[AnyRef]))),
      (file.recordCount, file.specId, file.sortOrderId),
      sorted(file.columnSizes).map(_.map(_._1)),
      sorted(file.valueCounts, id => isMiscounted(id) || isExtra(id)),
      sorted(file.nullValueCounts, id => isMiscounted(id) || isExtra(id)),
      sorted(file.nanValueCounts, isExtra),
      sorted(file.lowerBounds, isExtra),
      sorted(file.upperBounds, isExtra)
    ).mkString("\n")
    // Which partition gets which of a task's numbers follows the order of its input, which varies. So the numbers
    // of the files that a later commit has left vary too.
    val files = dataFiles(table)
    val latest = files.filter(file => files.forall(_.fileSequenceNumber <= file.fileSequenceNumber))
    files.map(describe).sorted ++ latest.map(nameOf(_).split('/').last).sorted
  }
}
