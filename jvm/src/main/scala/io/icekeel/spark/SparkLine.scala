package io.icekeel.spark

import org.apache.spark.SPARK_VERSION
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.trees.TreeNode
import org.apache.spark.sql.connector.write.SupportsDelta
import org.apache.spark.sql.connector.write.streaming.StreamingWrite
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation
import org.apache.spark.sql.execution.streaming.sources.MicroBatchWrite
import org.apache.spark.sql.internal.SQLConf

/** What differs between Spark lines lives in this package, whose other parts are under `src/spark-*`. */
object SparkLine extends MajorShims with MinorShims {
  def runningVersion: String = SPARK_VERSION

  /** Whether this is the Spark that the jar was built for. */
  def isRunning: Boolean = runningVersion.startsWith(Name + ".") && SparkBuild.missing.isEmpty

  /** Whether the planner is near enough to ours to be told of a fallback. */
  def canShowFallback: Boolean = runningVersion.startsWith(Name.substring(0, Name.indexOf(".") + 1))

  def conf(session: SparkSession): SQLConf = session.sessionState.conf

  /** The class is private to Spark. */
  def isRowLevelOperation(scan: DataSourceV2ScanRelation): Boolean =
    scan.relation.table.getClass.getSimpleName == "RowLevelOperationTable"

  /** Whether the scan is that of a copy-on-write statement, which writes anew all that it does not change. */
  def replacesFiles(scan: DataSourceV2ScanRelation): Boolean = isRowLevelOperation(scan) &&
    !scan.relation.table.asInstanceOf[Product].productIterator.exists(_.isInstanceOf[SupportsDelta])

  /** Copies a node with one argument swapped, without naming the others, which change between releases. */
  def swapArgument[T <: TreeNode[T]](node: T, current: AnyRef, replacement: AnyRef): T = {
    val arguments = node.productIterator.map(_.asInstanceOf[AnyRef]).toArray
    // Only the first, since all empty lists are one object.
    node.makeCopy(arguments.updated(arguments.indexWhere(_ eq current), replacement))
  }

  /** The same epoch of another write. The epoch's field has more than one spelling. */
  def rewrap(microBatch: MicroBatchWrite, write: StreamingWrite): MicroBatchWrite = {
    val epoch = classOf[MicroBatchWrite].getDeclaredFields.find(_.getType == classOf[Long]).get
    epoch.setAccessible(true)
    new MicroBatchWrite(epoch.getLong(microBatch), write)
  }
}
