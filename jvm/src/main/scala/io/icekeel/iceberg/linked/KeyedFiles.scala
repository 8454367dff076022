package io.icekeel.iceberg.linked

import java.util.{List => JList}

import scala.collection.mutable
import scala.jdk.CollectionConverters._
import scala.util.{Try, Using}

import io.icekeel.join.KeyValues
import org.apache.iceberg.{BatchScan, ContentScanTask, DataFile, ScanTask, ScanTaskGroup, Schema, Table}
import org.apache.iceberg.expressions.{Expression, Expressions, InclusiveMetricsEvaluator, ResidualEvaluator}
import org.apache.iceberg.types.Type.TypeID
import org.apache.spark.sql.connector.read.Scan
import org.apache.spark.sql.types.Decimal
import org.apache.spark.unsafe.types.UTF8String

/**
 * Reads a scan's manifests once more, for a join's keys. Iceberg's own tasks have lost their columns' bounds.
 */
private object KeyedFiles {

  /** With fewer, reading their footers is as quick as reading the manifests again. */
  private val LeastFiles: Int = 16

  private val OrderedAsInSpark: Set[TypeID] =
    Set(TypeID.INTEGER, TypeID.LONG, TypeID.DATE, TypeID.TIMESTAMP, TypeID.DECIMAL, TypeID.STRING)

  /**
   * A failure costs only the skipping. The scan itself is not changed, since Spark may have planned it twice.
   */
  def of(scan: Scan, keys: Seq[(String, KeyValues)]): Option[Set[String]] = Try {
    val groups = Reflect.call[JList[ScanTaskGroup[ScanTask]]](scan, "taskGroups").asScala
    val planned = groups.iterator.flatMap(_.tasks.asScala).map(FileSplit.of(_).task.file.location).toSet
    for {
      files <- Some(Reflect.field[AnyRef](scan, "scan")).collect { case files: BatchScan => files }
      if planned.size >= LeastFiles
      test <- keys
        .flatMap { case (name, values) => testOf(scan, name, values) }
        .reduceOption(Expressions.and(_, _))
      wanted = planned -- ruledOut(
        files.includeColumnStats(keys.map(_._1).filter(isColumn(scan, _)).asJava),
        ScanMembers.projection(scan),
        test)
      if wanted.size < planned.size
    } yield wanted
  }.toOption.flatten

  /**
   * Each by its own entry, since the table may have a new snapshot by now, which lacks some planned files.
   */
  private def ruledOut(files: BatchScan, schema: Schema, test: Expression): Set[String] = {
    val (bounds, partitions) =
      (new InclusiveMetricsEvaluator(schema, test), mutable.Map.empty[Int, ResidualEvaluator])
    def mayMatch(task: ContentScanTask[DataFile]): Boolean = bounds.eval(task.file) &&
      partitions
        .getOrElseUpdate(task.spec.specId, ResidualEvaluator.of(task.spec, test, true))
        .residualFor(task.file.partition)
        .op != Expression.Operation.FALSE
    Using.resource(files.planFiles)(
      _.asScala.iterator.map(FileSplit.of(_).task).filterNot(mayMatch).map(_.file.location).toSet)
  }

  /** Iceberg may bind the name in the table's latest schema, where it can be another column's. */
  private def isColumn(scan: Scan, name: String): Boolean =
    Option(ScanMembers.projection(scan).asStruct.field(name)).exists { field =>
      OrderedAsInSpark(field.`type`.typeId) &&
      Option(Reflect.field[Table](scan, "table").schema.findField(name)).exists(_.fieldId == field.fieldId)
    }

  private def testOf(scan: Scan, name: String, keys: KeyValues): Option[Expression] = {
    val values = keys.values.map {
      case number: Decimal => Some(number.toJavaBigDecimal)
      // Iceberg decodes the bounds of strings, which may not be UTF-8.
      case text: UTF8String => Some(text.toString).filter(_ => text.getBytes.forall(_ >= 0))
      case other => Some(other.asInstanceOf[AnyRef])
    }
    Some(values)
      .filter(_.forall(_.nonEmpty) && isColumn(scan, name))
      .map { _ =>
        val all: Seq[AnyRef] = values.flatten
        if (all.isEmpty) Expressions.alwaysFalse
        else {
          // Iceberg does not compare a long list with bounds.
          val bounds = Expressions.and(
            Expressions.greaterThanOrEqual(name, all.head),
            Expressions.lessThanOrEqual(name, all.last))
          if (keys.isWhole) Expressions.and(bounds, Expressions.in[AnyRef](name, all.asJava)) else bounds
        }
      }
  }
}
