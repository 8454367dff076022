package io.icekeel.spark

import org.apache.spark.SPARK_VERSION
import org.apache.spark.sql.{classic, SparkSession}
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.catalyst.trees.TreeNode
import org.apache.spark.sql.connector.write.{BatchWrite, WriterCommitMessage, WriteSummary}
import org.apache.spark.sql.connector.write.streaming.StreamingWrite
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.datasources.v2.{DataSourceV2ScanRelation, DataSourceV2Strategy}
import org.apache.spark.sql.execution.streaming.sources.MicroBatchWrite
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.unsafe.types.{GeographyVal, GeometryVal, VariantVal}

/** What differs between Spark lines lives in this package, and nowhere else. */
object SparkLine {
  val Name: String = "4.1"

  def runningVersion: String = SPARK_VERSION

  def isRunning: Boolean = runningVersion.startsWith(Name + ".")

  /** Whether the planner is near enough to ours to be told of a fallback. */
  def canShowFallback: Boolean = runningVersion.startsWith("4.")

  def conf(session: SparkSession): SQLConf = session.sessionState.conf

  /** Plans a data source node as Spark would. */
  def planAsSpark(session: SparkSession, plan: LogicalPlan): Seq[SparkPlan] =
    new DataSourceV2Strategy(session.asInstanceOf[classic.SparkSession]).apply(plan)

  def planAggregateAsSpark(session: SparkSession, aggregate: LogicalPlan): Seq[SparkPlan] =
    session.sessionState.planner.Aggregation(aggregate)

  /** The class is private to Spark. */
  def isRowLevelOperation(scan: DataSourceV2ScanRelation): Boolean =
    scan.relation.table.getClass.getSimpleName == "RowLevelOperationTable"

  /** Copies a node with one argument swapped, without naming the others, which change between releases. */
  def swapArgument[T <: TreeNode[T]](node: T, current: AnyRef, replacement: AnyRef): T = {
    val arguments = node.productIterator.map(_.asInstanceOf[AnyRef]).toArray
    // Only the first, since all empty lists are one object.
    node.makeCopy(arguments.updated(arguments.indexWhere(_ eq current), replacement))
  }

  /** The same epoch of another write. */
  def rewrap(microBatch: MicroBatchWrite, write: StreamingWrite): MicroBatchWrite = {
    val epoch = classOf[MicroBatchWrite].getDeclaredField("epochId")
    epoch.setAccessible(true)
    new MicroBatchWrite(epoch.getLong(microBatch), write)
  }

  /** What a column vector's `getBinary` returns for a value of a type that Spark stores as bytes. */
  def bytesOf(value: Any): Array[Byte] = value match {
    case geometry: GeometryVal => geometry.getBytes
    case geography: GeographyVal => geography.getBytes
    case bytes => bytes.asInstanceOf[Array[Byte]]
  }

  /** What a variant vector's child at `ordinal` holds. */
  def variantPart(value: Any, ordinal: Int): Array[Byte] = {
    val variant = value.asInstanceOf[VariantVal]
    if (ordinal == 0) variant.getValue else variant.getMetadata
  }
}

/** Forwards the commit calls that only some Spark lines have. */
trait CommitWithSummary extends BatchWrite {
  protected def committing(): BatchWrite

  override def commit(messages: Array[WriterCommitMessage], summary: WriteSummary): Unit =
    committing().commit(messages, summary)
}
