package io.icekeel.storage

import java.util.concurrent.{ExecutionException, Future, TimeUnit, TimeoutException}

import io.icekeel.{IcekeelException, Settings}
import io.icekeel.spark.SparkInternals

/**
 * A task's call to Java's client about `location`, which the task can stop waiting for. `body` is given a way
 * to say that it is making progress.
 */
final class BackgroundCall[T](location: String, timeoutMillis: Long)(body: (() => Unit) => T) {
  @volatile private var lastProgress: Long = System.nanoTime

  private val call: Future[T] = new Caller().inBackground(body(() => lastProgress = System.nanoTime))

  def await(): T = Iterator.continually(poll()).flatten.next()

  private def poll(): Option[T] =
    try Some(call.get(100, TimeUnit.MILLISECONDS))
    catch {
      case failed: ExecutionException => throw Secrets.hide(failed.getCause)
      case _: TimeoutException if SparkInternals.taskIsOver() => throw SparkInternals.taskKilled()
      case _: TimeoutException
          if TimeUnit.NANOSECONDS.toMillis(System.nanoTime - lastProgress) > timeoutMillis =>
        throw new IcekeelException(
          IcekeelException.Kind.Timeout,
          s"$location: the table's FileIO did not answer within $timeoutMillis ms (${Settings.BridgeTimeout.key})")
      case _: TimeoutException => None
    }
}
