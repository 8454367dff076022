package io.icekeel.join

import java.util.UUID
import java.util.concurrent.{
  CompletableFuture,
  Executors,
  Future => JavaFuture,
  ScheduledExecutorService,
  TimeUnit
}

import scala.concurrent.{ExecutionContext, Future, Promise}

import io.icekeel.Daemons
import io.icekeel.pipeline.TaskInputExec
import org.apache.spark.broadcast.Broadcast
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, SortOrder}
import org.apache.spark.sql.catalyst.plans.logical.{LocalRelation, Statistics}
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution.{BinaryExecNode, SparkPlan}
import org.apache.spark.sql.execution.exchange.BroadcastExchangeLike

/**
 * How long one scan has waited for the other side of a join.
 *
 * AQE starts no stage above an unfinished one, and plans anew whenever one ends. So a timer in the guise of a
 * stage holds the scan back until a plan has its keys. Since the timer ends by itself, nothing hangs if AQE
 * turns that plan down, or has no other stage to wait for.
 */
final class Postponement {
  private var since: Option[Long] = None
  private var timer: Promise[Unit] = Promise.successful(())

  def waitedMillis: Long =
    synchronized(since).fold(0L)(start => TimeUnit.NANOSECONDS.toMillis(System.nanoTime - start))

  /** Lets an earlier plan go on too, in case AQE keeps that. */
  def end(): Unit = synchronized(timer).trySuccess(()): Unit

  /** Each alarm costs a planning, so they get rarer. */
  private[join] def nextAlarm(): Future[Unit] = synchronized {
    if (timer.isCompleted) {
      val next = Promise[Unit]()
      val ring: Runnable = () => next.trySuccess(()): Unit
      Postponement.clock.schedule(ring, Postponement.LeastMillis.max(waitedMillis / 4), TimeUnit.MILLISECONDS)
      timer = next
    }
    since = since.orElse(Some(System.nanoTime))
    timer.future
  }
}

private object Postponement {
  private val LeastMillis: Long = 1000

  private val clock: ScheduledExecutorService =
    Executors.newSingleThreadScheduledExecutor(Daemons.thread("icekeel-postponements", 0, _))
}

/** Keeps AQE from starting the stage of `left` until it has planned anew, or `right` has ended. */
final case class PostponedExec(left: SparkPlan, right: SparkPlan) extends BinaryExecNode {
  override def nodeName: String = "IcekeelAwaitKeys"
  override def output: Seq[Attribute] = left.output
  override def outputPartitioning: Partitioning = left.outputPartitioning
  override def outputOrdering: Seq[SortOrder] = left.outputOrdering

  override protected def doCanonicalize(): SparkPlan = left.canonicalized
  override protected def doExecute(): RDD[InternalRow] = left.execute()

  override protected def withNewChildrenInternal(newLeft: SparkPlan, newRight: SparkPlan): SparkPlan =
    copy(left = newLeft, right = newRight)
}

object PostponedExec {
  def by(postponement: Postponement, plan: SparkPlan): PostponedExec = {
    val timer = TimerExec(postponement, UUID.randomUUID, TaskInputExec(Nil, supportsColumnar = false))
    // AQE asks what each stage stands for.
    timer.setLogicalLink(LocalRelation(Seq.empty[Attribute]))
    PostponedExec(plan, timer)
  }
}

/** It broadcasts nothing. AQE would count a shuffle against the plan. */
private final case class TimerExec(
    @transient postponement: Postponement,
    override val runId: UUID,
    child: SparkPlan)
    extends BroadcastExchangeLike {
  override def nodeName: String = "IcekeelTimer"
  override def stringArgs: Iterator[Any] = Iterator.empty
  override def runtimeStatistics: Statistics = Statistics(0)

  /** Spark asks for it only to cancel a job, and there is none. */
  override def relationFuture: JavaFuture[Broadcast[Any]] = CompletableFuture.completedFuture(null)

  override protected def completionFuture: Future[Broadcast[Any]] =
    postponement.nextAlarm().map(_ => null: Broadcast[Any])(TimerExec.AtOnce)

  override protected def doExecute(): RDD[InternalRow] = throw new UnsupportedOperationException(
    "A timer gives no rows")

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan = copy(child = newChild)
}

private object TimerExec {
  private val AtOnce: ExecutionContext = ExecutionContext.fromExecutor(_.run())
}
