package io.icekeel.rowlevel

import scala.collection.mutable
import scala.util.Using

import io.icekeel.PeakMemoryMetric
import io.icekeel.feed.BatchCarrier
import io.icekeel.functions.{Expressions, InKeySet, KeySet}
import io.icekeel.iceberg.FilePiece
import io.icekeel.pipeline.{FilterStage, Stage}
import io.icekeel.read.{PieceReaders, ScanMetrics}
import io.icekeel.spark.SparkInternals
import io.icekeel.write.{Patch, PatchWriter}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, Not}
import org.apache.spark.sql.connector.read.PartitionReader
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.vectorized.ColumnarBatch

/**
 * Gives a task's rows: those that stay in its files, as carriers, and then the new ones. It has the task's
 * writer patch the files that it can, and gives no row of those.
 *
 * @param columns
 *   of the scan: the written ones, and last the position
 * @param assignments
 *   of an UPDATE that changes its rows where they are, and so removes none
 */
private final class BinRewrite(
    readers: PieceReaders,
    columns: Seq[Attribute],
    assignments: Option[Stage],
    patching: Option[Patching],
    metrics: Map[String, SQLMetric])
    extends Serializable {

  /** It does nothing until it is asked for a row. */
  def apply(
      pieces: Seq[FilePiece],
      matchRecords: Iterator[InternalRow],
      newRows: Iterator[InternalRow]): Iterator[InternalRow] =
    Iterator.single(Desk.ofThisTask).flatMap { desk =>
      val matches = Matches.read(pieces.map(_.file.id), matchRecords)
      val (read, written) = (mutable.ArrayBuffer.empty[PieceReceipt], Array.range(0, columns.size - 1))

      def keptOf(piece: FilePiece): Iterator[InternalRow] = {
        val ofFile = matches(piece.file.id)
        val reading = new Reading(piece, assignments.orElse(without(ofFile)), None)
        reading.map[InternalRow](new BatchCarrier(_, written)) ++ {
          read += PieceReceipt(
            piece.number,
            reading.rows,
            ofFile.removed.getLongCardinality,
            ofFile.removalsMerged)
          Iterator.empty
        }
      }

      val unpatched = pieces.toList.filter { piece =>
        val receipt = for {
          how <- patching if how.suits(piece)
          writer <- desk.writer
          done <- patched(piece, how, writer)
        } yield done
        read ++= receipt
        receipt.isEmpty
      }
      var added = 0L
      unpatched.iterator.flatMap(keptOf) ++ newRows.map { row => added += 1; row } ++ {
        desk.receipt = Receipt(read.toList, added)
        Iterator.empty
      }
    }

  private def patched(piece: FilePiece, how: Patching, writer: PatchWriter): Option[PieceReceipt] = {
    val (plan, bridge) = readers.planOf(piece.input)
    Using.resource(new Reading(piece, Some(how.others), Some(how.read))) { others =>
      val patch = new Patch(piece.input, plan, bridge, how.copied, others)
      val isPatched = writer.patch(patch, new Reading(piece, assignments, None))
      if (isPatched) metrics(BinRewrite.FilesPatched).add(1)
      Some(PieceReceipt(piece.number, others.rows, 0, 0)).filter(_ => isPatched)
    }
  }

  /** The batches of one piece. It ends with its last, or with the task. */
  private final class Reading(piece: FilePiece, stage: Option[Stage], places: Option[Seq[Int]])
      extends Iterator[ColumnarBatch]
      with AutoCloseable {
    private var reader: Option[PartitionReader[ColumnarBatch]] = Some(
      readers.open(piece.input, stage.toSeq, places))
    private var isAhead: Boolean = false
    var rows: Long = 0
    Desk.ofThisTask.readings += this

    override def hasNext: Boolean = {
      isAhead = isAhead || reader.exists(_.next())
      if (!isAhead) close()
      isAhead
    }

    override def next(): ColumnarBatch = {
      val batch = if (hasNext) reader.get.get() else Iterator.empty.next()
      isAhead = false
      rows += batch.numRows
      batch
    }

    override def close(): Unit = for (open <- reader) {
      reader = None
      Desk.ofThisTask.readings -= this
      for (figure <- open.currentMetricsValues(); metric <- metrics.get(figure.name))
        if (BinRewrite.Peaks(figure.name)) metric.set(metric.value.max(figure.value))
        else metric.add(figure.value)
      SparkInternals.addInputRecords(rows)
      open.close()
    }
  }

  private def without(matches: Matches): Option[Stage] =
    Some(matches.removed).filterNot(_.isEmpty).map { removed =>
      val stays = Not(InKeySet(columns.last, KeySet.exactly(removed), isHashed = false, mayRest = false))
      val native =
        new Expressions(columns).value(stays).fold(why => throw new IllegalStateException(why), identity)
      FilterStage(columns, Seq(stays), Seq(native), columns)
    }
}

private object BinRewrite {
  val FilesPatched: String = "filesPatched"

  private val Peaks: Set[String] = ScanMetrics.declared.collect { case peak: PeakMemoryMetric =>
    peak.name
  }.toSet
}
