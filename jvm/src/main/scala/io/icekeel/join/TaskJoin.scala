package io.icekeel.join

import java.util.concurrent.atomic.AtomicLong

import io.icekeel.feed.{BatchedRows, FedStage, FeedTerms, Piece, TaskStages}
import io.icekeel.verify.JoinCheck
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.metric.SQLMetric

/** What the two forms of a join share. All its iterators hold rows and carriers. Make it in the session. */
private abstract class TaskJoin(work: JoinWork, terms: FeedTerms, metrics: Map[String, SQLMetric])
    extends Serializable {
  protected type Rows = Iterator[InternalRow]

  protected val tasksPastCap: SQLMetric = metrics("tasksPastCap")

  private val check: Option[JoinCheck] = Some(terms.verified).filter(_.fraction > 0).map { _ =>
    new JoinCheck(Seq(work.build, work.probe).map(side => (side.columns, side.keys)), work.output)
  }

  protected def keyed(side: JoinSide, rows: Rows): Rows =
    side.keying.fold(rows)(stage => new TaskStages(Seq(stage), None, terms, tasksPastCap)(rows))

  /**
   * It takes no input until it is asked for a row. `inSpark` is what a task that is verified compares with.
   */
  protected def run(build: Rows, probe: Rows)(
      native: (Rows, Rows) => Rows,
      inSpark: (Rows, Rows) => Rows): Rows = {
    val joined = Iterator.single(check.filter(_ => terms.verified.includesThisTask)).flatMap {
      case Some(verifying) => verifying(build, probe)(native, inSpark)
      case None => native(build, probe)
    }
    BatchedRows.counted(joined, metrics("numOutputRows"))
  }

  /** `inSpark` takes the `UnsafeRow`s for which there is no room. */
  protected def probed(table: Long, rows: Rows)(inSpark: Rows => Rows): Rows = {
    val native = new FedStage(work.probing(table), terms, tasksPastCap)
    native.stream(Piece.all(rows, work.probe.schema)) { rest =>
      native.close()
      inSpark(rest)
    }
  }
}

private object TaskJoin {
  private val tables: AtomicLong = new AtomicLong

  def newTableNumber(): Long = tables.incrementAndGet()
}
