package io.icekeel.read

import scala.collection.compat._

import io.icekeel.pipeline.{Batches, GeneratedCode, Stage, StageChain}
import io.icekeel.spark.SparkInternals
import org.apache.spark.sql.connector.metric.CustomTaskMetric
import org.apache.spark.sql.connector.read.PartitionReader
import org.apache.spark.sql.vectorized.ColumnarBatch

/** Runs a scan's stages on Spark's expressions, over the batches of Java's reader. */
final class StagesInSpark(stages: Seq[Stage], columns: Option[Seq[Int]], generated: Option[GeneratedCode])
    extends Serializable {
  private val chain: StageChain = new StageChain(stages, generated)

  /** Spark counts the rows that it is given as the task's input, so the difference is made up here. */
  def apply(scanned: Iterator[ColumnarBatch]): Iterator[ColumnarBatch] = {
    val input = columns
      .fold(scanned)(places => scanned.map(Batches.columns(_, places.toArray)))
      .tapEach(batch => SparkInternals.addInputRecords(batch.numRows.toLong))
    chain(input)
      .tapEach(batch => SparkInternals.addInputRecords(-batch.numRows.toLong))
  }

  def over(source: PartitionReader[ColumnarBatch]): PartitionReader[ColumnarBatch] =
    new PartitionReader[ColumnarBatch] {
      private val batches: Iterator[ColumnarBatch] = apply(
        Iterator.continually(source).takeWhile(_.next()).map(_.get()))
      private var batch: ColumnarBatch = _

      override def next(): Boolean = batches.hasNext && { batch = batches.next(); true }

      override def get(): ColumnarBatch = batch

      override def currentMetricsValues(): Array[CustomTaskMetric] = source.currentMetricsValues()

      override def close(): Unit = source.close()
    }
}
