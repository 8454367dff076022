package io.icekeel.join

import java.util.UUID

import io.icekeel.feed.{BatchedRows, FedStage, FeedTerms}
import io.icekeel.jni.RowBuffer
import io.icekeel.pipeline.{Pipelines, RunningPipeline}
import io.icekeel.spark.{PlanInTask, Relations}
import org.apache.spark.broadcast.Broadcast
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.sql.execution.metric.SQLMetric

/**
 * Joins a task's rows to Spark's own broadcast, of which an executor makes one native table. So dynamic
 * pruning can still share the broadcast, and `inSpark` can go on with it.
 */
private final class BroadcastJoin(
    work: JoinWork,
    relation: Broadcast[AnyRef],
    inSpark: PlanInTask,
    terms: FeedTerms,
    metrics: Map[String, SQLMetric])
    extends TaskJoin(work, terms, metrics) {
  private val id: UUID = UUID.randomUUID

  def apply(probe: Iterator[InternalRow]): Iterator[InternalRow] =
    if (Relations.hasNullKey(relation.value) || Relations.isEmpty(relation.value) && work.needsBuildRows)
      Iterator.empty
    else run(Iterator.empty, keyed(work.probe, probe))((_, rows) => joined(rows), (_, rows) => inSpark(rows))

  private def joined(probe: Rows): Rows = {
    val shared = Some(terms.library).filter(_.failure.isEmpty).map(_ => SharedTables.forThisTask(id)(hold))
    shared match {
      case Some(Right(table)) => probed(table, probe)(inSpark(_))
      case _ =>
        shared.foreach(_.left.foreach(FedStage.enterNet(_, terms, tasksPastCap)))
        inSpark(BatchedRows.plain(probe, work.probe.columns))
    }
  }

  private def hold(table: Long): RunningPipeline = {
    val stages = Seq(work.build.holding(table, canBeDivided = false))
    val pipeline = new RunningPipeline(
      terms.memory.ofTask.toBuilder.clearAttempt.build,
      Pipelines.fed(stages),
      work.build.schema,
      stages,
      null,
      _.run())
    val (buffer, keying) = (new RowBuffer(0), work.build.keying.map(_.projector(work.build.input)))
    def flush(): Boolean = {
      pipeline.offer(buffer)
      pipeline.advance()
      metrics("buildRows").add(buffer.size.toLong)
      buffer.clear()
      pipeline.leftover.isEmpty
    }
    def add(row: InternalRow): Boolean = {
      buffer.append(keying.fold(row.asInstanceOf[UnsafeRow])(_(row).next()))
      !buffer.isFull || flush()
    }
    try if (Relations.forAllRows(relation.value, add(_))) flush(): Unit
    catch {
      case failure: Throwable =>
        pipeline.close()
        throw failure
    }
    pipeline
  }
}
