package io.icekeel.iceberg.linked

import java.util.{List => JList}

import scala.jdk.CollectionConverters._
import scala.util.{Try, Using}

import io.icekeel.join.KeyValues
import org.apache.iceberg.{BatchScan, ScanTask, ScanTaskGroup, Table}
import org.apache.iceberg.expressions.{Expression, Expressions}
import org.apache.iceberg.types.Type.TypeID
import org.apache.spark.sql.connector.read.Scan
import org.apache.spark.sql.types.Decimal
import org.apache.spark.unsafe.types.UTF8String

/** Plans a scan's files once more, for a join's keys. Iceberg's own tasks have lost their columns' bounds. */
private object KeyedFiles {

  /** With fewer, reading their footers is as quick as reading the manifests again. */
  private val LeastFiles: Int = 16

  private val OrderedAsInSpark: Set[TypeID] =
    Set(TypeID.INTEGER, TypeID.LONG, TypeID.DATE, TypeID.TIMESTAMP, TypeID.DECIMAL, TypeID.STRING)

  /** A failure costs only the skipping. The scan itself is not changed, since Spark may have planned it twice. */
  def of(scan: Scan, keys: Seq[(String, KeyValues)]): Option[Set[String]] = Try {
    val groups = Reflect.call[JList[ScanTaskGroup[ScanTask]]](scan, "taskGroups").asScala
    val planned = groups.iterator.flatMap(_.tasks.asScala).map(locationOf).toSet
    for {
      files <- Some(Reflect.field[AnyRef](scan, "scan")).collect { case files: BatchScan => files }
      if planned.size >= LeastFiles
      test <- keys.flatMap { case (name, values) => testOf(scan, name, values) }.reduceOption(Expressions.and(_, _))
      wanted = Using.resource(files.filter(test).planFiles)(_.asScala.iterator.map(locationOf).filter(planned).toSet)
      if wanted.size < planned.size
    } yield wanted
  }.toOption.flatten

  private def locationOf(task: ScanTask): String = FileSplit.of(task).task.file.location

  private def testOf(scan: Scan, name: String, keys: KeyValues): Option[Expression] = {
    val values = keys.values.map {
      case number: Decimal => Some(number.toJavaBigDecimal)
      // Iceberg decodes the bounds of strings, which may not be UTF-8.
      case text: UTF8String => Some(text.toString).filter(_ => text.getBytes.forall(_ >= 0))
      case other => Some(other.asInstanceOf[AnyRef])
    }
    // Iceberg may bind the name in the table's latest schema, where it can be another column's.
    val latest = Option(Reflect.field[Table](scan, "table").schema.findField(name))
    Option(ScanMembers.projection(scan).asStruct.field(name))
      .filter(field => OrderedAsInSpark(field.`type`.typeId) && latest.exists(_.fieldId == field.fieldId))
      .filter(_ => values.forall(_.nonEmpty))
      .map { _ =>
        val all: Seq[AnyRef] = values.flatten
        if (all.isEmpty) Expressions.alwaysFalse
        else {
          // Iceberg compares a long list with partitions alone.
          val bounds = Expressions.and(Expressions.greaterThanOrEqual(name, all.head), Expressions.lessThanOrEqual(name, all.last))
          if (keys.isWhole) Expressions.and(bounds, Expressions.in[AnyRef](name, all.asJava)) else bounds
        }
      }
  }
}
