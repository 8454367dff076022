package io.icekeel.join

import java.util.concurrent.TimeoutException

import scala.concurrent.Await
import scala.concurrent.duration._

import io.icekeel.spark.Relations
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression, SortOrder}
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution.{CoalescedPartitionSpec, ShufflePartitionSpec, SparkPlan, UnaryExecNode}
import org.apache.spark.sql.execution.adaptive.QueryStageExec
import org.apache.spark.sql.execution.exchange.{
  BroadcastExchangeLike,
  ReusedExchangeExec,
  ShuffleExchangeLike
}
import org.apache.spark.broadcast.Broadcast

/**
 * The keys of one side of a join, which the driver reads from the exchange that the join itself reads. So
 * that side is computed once.
 *
 * @param keys
 *   bound to the exchange's columns
 * @param identity
 *   equal for equal keys
 */
final class KeySource(val keys: Seq[Expression], val identity: Any, timeoutMillis: Long) {
  @volatile private var exchange: Option[SparkPlan] = None

  def readFrom(plan: SparkPlan): Unit = exchange = Some(plan)

  /** Or why a scan does without. */
  lazy val summary: Either[String, KeySummary] = exchange.toRight("its other side has not run").flatMap(read)

  private def read(plan: SparkPlan): Either[String, KeySummary] = plan match {
    case stage: QueryStageExec => read(stage.plan)
    case reused: ReusedExchangeExec => read(reused.child)
    case shuffle: ShuffleExchangeLike => collect(shuffle)
    case broadcast: BroadcastExchangeLike =>
      val forAllRows: (InternalRow => Boolean) => Boolean = broadcast.executeBroadcast[AnyRef]().value match {
        // That of a join with no keys.
        case rows: Array[InternalRow] => rows.forall(_)
        case relation => take => Relations.forAllRows(relation, take(_))
      }
      KeySummary.of(keys, KeySource.MostKeys)(forAllRows).toRight(KeySource.TooMany)
    case _ => Left("its other side is neither shuffled nor broadcast")
  }

  private def collect(shuffle: ShuffleExchangeLike): Either[String, KeySummary] = {
    // It prepares the exchange, as `getShuffleRDD` does not.
    val context = shuffle.execute().context
    val width = (shuffle.numPartitions - 1) / context.defaultParallelism.min(KeySource.MostTasks) + 1
    val specs = (0 until shuffle.numPartitions by width).map(first =>
      CoalescedPartitionSpec(first, shuffle.numPartitions.min(first + width), None): ShufflePartitionSpec)
    // Spark fails a job whose results pass this.
    val resultBytes = Some(context.getConf.getSizeAsBytes("spark.driver.maxResultSize", "1g")).filter(_ > 0)
    val (bound, mostWords) = (
      keys,
      2 * resultBytes.fold(KeySource.MostKeys)(bytes => KeySource.MostKeys.min(bytes / 64)) / specs.size)
    val parts = new Array[Option[KeySummary]](specs.size)
    val job = context.submitJob[InternalRow, Option[KeySummary], Unit](
      shuffle.getShuffleRDD(specs.toArray).asInstanceOf[RDD[InternalRow]],
      rows => KeySummary.of(bound, mostWords)(rows.forall),
      specs.indices,
      parts(_) = _,
      ())
    try {
      Await.result(job, timeoutMillis.millis)
      Either.cond(
        parts.forall(_.nonEmpty),
        KeySummary.merged(parts.toList.flatten, keys.map(_.dataType)),
        KeySource.TooMany)
    } catch { case _: TimeoutException => Left(KeySource.TooLate) }
    finally if (!job.isCompleted) job.cancel()
  }
}

object KeySource {
  val MostKeys: Long = 4L << 20
  val TooMany: String = "its other side has too many keys"
  val TooLate: String = "its keys were not ready in time"

  private val MostTasks: Int = 16
}

/** Without AQE, tells `sources` of the exchange under it, once Spark has made the last copy of that. */
final case class KeySourceExec(@transient sources: KeySourceExec.Sources, child: SparkPlan)
    extends UnaryExecNode {
  override def nodeName: String = "IcekeelKeys"
  override def output: Seq[Attribute] = child.output
  override def outputPartitioning: Partitioning = child.outputPartitioning
  override def outputOrdering: Seq[SortOrder] = child.outputOrdering

  override protected def stringArgs: Iterator[Any] = Iterator.empty
  override protected def doCanonicalize(): SparkPlan = child.canonicalized
  override protected def doPrepare(): Unit = sources.all.foreach(_.readFrom(child))
  override protected def doExecute(): RDD[InternalRow] = child.execute()
  override def doExecuteBroadcast[T](): Broadcast[T] = child.executeBroadcast()
  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan = copy(child = newChild)
}

object KeySourceExec {
  final class Sources(val all: Seq[KeySource])
}
