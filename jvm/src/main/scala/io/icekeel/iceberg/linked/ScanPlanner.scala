package io.icekeel.iceberg.linked

import java.util.IdentityHashMap

import scala.collection.mutable
import scala.jdk.CollectionConverters._

import io.icekeel.proto.{Literal, Location, Predicate, ScanPlan, Split}
import org.apache.iceberg.{MetadataColumns, Partitioning, ScanTask, ScanTaskGroup, Schema, StructLike, Table}
import org.apache.iceberg.expressions.Expression
import org.apache.iceberg.types.{Type, Types}
import org.apache.iceberg.util.PartitionUtil
import org.apache.spark.sql.connector.read.InputPartition

/** Builds the plan of one input partition, on the executor. */
private final class ScanPlanner(partition: InputPartition, locate: String => Location, prune: Boolean) {
  private val table: Table = Reflect.call(partition, "table")
  private val projection: Schema = ScanMembers.projection(partition)
  private val caseSensitive: Boolean = Reflect.call(partition, "isCaseSensitive")
  private val splits: Seq[FileSplit] =
    Reflect.call[ScanTaskGroup[ScanTask]](partition, "taskGroup").tasks.asScala.map(FileSplit.of).toSeq
  private val deletes: DeletePlanner =
    new DeletePlanner(table, ScanMembers.io(partition), projection, splits, locate)

  private val partitionType: Types.StructType =
    if (projection.findField(MetadataColumns.PARTITION_COLUMN_ID) == null) null
    else Partitioning.partitionType(table)

  private val predicates: mutable.LinkedHashMap[Predicate, Int] =
    mutable.LinkedHashMap(Predicates.Anything -> 0)
  private val predicateOfResidual: mutable.Map[Expression, Int] = new IdentityHashMap[Expression, Int].asScala

  def plan(): ScanPlan.Builder = {
    // Before 1.12, iceberg-java asks Hadoop for a file's size, and reads one whose manifest is wrong about it.
    val plan = ScanPlan.newBuilder.setChecksSizes(!isBefore112)
    projection.columns.forEach(column => plan.addColumns(Schemas.field(column)))
    NameMappings.of(table).foreach(plan.setNameMapping)
    splits.foreach(split => plan.addSplits(describe(split)))
    plan.addAllDeleteFiles(deletes.files.asJava).addAllPredicates(predicates.keys.asJava)
  }

  private def describe(split: FileSplit): Split.Builder = {
    val task = split.task
    val result = Split.newBuilder
      .setFile(DeletePlanner.stored(task.file, locate))
      .setStart(task.start)
      .setLength(task.length)
    val constants = PartitionUtil.constantsMap(task, partitionType, (_, value) => value)
    for ((id, value) <- constants.asScala.iterator.map { case (id, value) =>
        (id.intValue, value)
      } ++ split.constants)
      typeOfConstant(id).foreach(ty => result.putConstants(id, constant(ty, value)))
    deletes.indexesOf(split).foreach(result.addDeletes)
    if (prune)
      result.setPredicate(predicateOfResidual.getOrElseUpdate(task.residual, predicateIndex(task.residual)))
    result
  }

  /** The first row id is always sent, because both lineage columns depend on it. */
  private def typeOfConstant(id: Int): Option[Type] =
    if (id == RowIdField) Some(Types.LongType.get)
    else Option(projection.findType(id)).orElse(deletes.keyType(id))

  private def constant(ty: Type, value: Any): Literal = (ty, value) match {
    case (wanted: Types.StructType, tuple: StructLike) =>
      // By name, because the projection numbers the fields of `_partition` afresh.
      val parts = Schemas.children(wanted).map { field =>
        val position = partitionType.fields.indexOf(partitionType.field(field.name))
        Schemas.literal(field.`type`, tuple.get(position, classOf[AnyRef]))
      }
      Literal.newBuilder.setTuple(Schemas.tuple(parts)).build
    case _ => Schemas.literal(ty, value)
  }

  private def predicateIndex(residual: Expression): Int =
    predicates.getOrElseUpdate(Predicates.of(residual, projection, caseSensitive), predicates.size)
}
