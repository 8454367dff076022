package io.icekeel.functions

import io.icekeel.LargeStack
import io.icekeel.jni.RowBuffer
import io.icekeel.pipeline._
import io.icekeel.proto.{Operator, TaskBudget}
import org.apache.commons.codec.binary.Hex
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, UnsafeProjection, UnsafeRow}
import org.apache.spark.unsafe.types.UTF8String

/** Runs a projection of one column in the library, and tells which rows it leaves to Spark. */
private final class RowByRow(stage: ProjectStage) extends AutoCloseable {
  private var wasInDoubt = false

  private val watched = new NativeStage {
    override def input: Seq[Attribute] = stage.input

    override def output: Seq[Attribute] = stage.output

    override def operator: Operator = stage.operator

    override def answerer(): InternalRow => UnsafeRow = {
      val nothing = UnsafeCopies.of(output.map(_.dataType))(InternalRow(null))
      _ => { wasInDoubt = true; nothing }
    }
  }
  private val pipeline = new RunningPipeline(
    TaskBudget.newBuilder.setAttempt(-1).setCap(Long.MaxValue / 4).setSlots(1).build,
    Pipelines.fed(Seq(watched)),
    RunningPipeline.schemaOf(stage.input),
    Seq(watched),
    null,
    LargeStack.ifNeeded(false)
  )
  private val buffer = new RowBuffer(stage.input.size)
  private val rowsOf = new BatchRows(RunningPipeline.schemaOf(stage.output))
  private val sparks = UnsafeProjection.create(stage.columns, stage.input)

  /** The values of one batch, or None if it is in doubt. */
  def natively(rows: Seq[UnsafeRow]): Option[Seq[String]] = {
    wasInDoubt = false
    buffer.clear()
    rows.foreach(buffer.append)
    pipeline.offer(buffer)
    val batches = Iterator.continually { pipeline.advance(); pipeline.batch }.takeWhile(_.nonEmpty)
    Some(batches.flatMap(batch => rowsOf(batch.get).map(shown)).toList).filterNot(_ => wasInDoubt)
  }

  def bySpark(row: UnsafeRow): String = shown(sparks(row))

  private def shown(row: InternalRow): String = row.get(0, stage.output.head.dataType) match {
    case bytes: Array[Byte] => Hex.encodeHexString(bytes)
    case text: UTF8String => s"'$text' ${Hex.encodeHexString(text.getBytes)}"
    case other => String.valueOf(other)
  }

  override def close(): Unit = pipeline.close()
}
