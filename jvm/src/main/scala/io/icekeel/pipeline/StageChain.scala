package io.icekeel.pipeline

import org.apache.spark.sql.vectorized.ColumnarBatch

/** Runs some stages on Spark's expressions: in `generated`, or else one by one. */
final class StageChain(stages: Seq[Stage], generated: Option[GeneratedCode]) extends Serializable {
  @transient private lazy val oneByOne: Seq[StageInSpark] = stages.map(_.inSpark)

  def apply(input: Iterator[ColumnarBatch]): Iterator[ColumnarBatch] =
    generated.flatMap(_.run(input)).getOrElse(oneByOne.foldLeft(input)((batches, stage) => stage(batches)))
}
