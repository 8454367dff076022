package io.icekeel.join

import java.util.concurrent.TimeoutException

import scala.collection.mutable
import scala.concurrent.Await
import scala.concurrent.duration._

import io.icekeel.functions.KeySet
import io.icekeel.spark.Relations
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.execution.{CoalescedPartitionSpec, ShufflePartitionSpec, SparkPlan}
import org.apache.spark.sql.execution.adaptive.QueryStageExec
import org.apache.spark.sql.execution.exchange.{
  BroadcastExchangeLike,
  ReusedExchangeExec,
  ShuffleExchangeLike
}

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
  private val sets: mutable.Map[Long, Either[String, (KeySet, Seq[KeyValues])]] = mutable.Map.empty

  def readFrom(plan: SparkPlan): Unit = exchange = Some(plan)

  /**
   * The keys as a set of at most `mostBytes`, and each key's values. Or why a scan does without. The words
   * are not kept, since a plan may live long.
   */
  def within(mostBytes: Long): Either[String, (KeySet, Seq[KeyValues])] = synchronized {
    sets.getOrElseUpdate(
      mostBytes,
      for {
        summary <- exchange.toRight("its other side has not run").flatMap(read)
        _ <- Either.cond(summary.words.map(_.length.toLong).sum <= KeySource.MostKeys, (), KeySource.TooMany)
        numbers =
          if (KeySummary.isHashed(keys)) Nil
          else summary.keys.head.values.map(_.asInstanceOf[Number].longValue)
        set <- KeySet
          .of(summary.words, numbers.headOption.map((_, numbers.last)), mostBytes)
          .toRight(KeySource.TooMany)
      } yield (set, summary.keys)
    )
  }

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
