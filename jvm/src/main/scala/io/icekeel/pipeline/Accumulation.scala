package io.icekeel.pipeline

import scala.jdk.CollectionConverters._

import io.icekeel.functions.{Buffer, Expressions, Wire}
import io.icekeel.functions.Expressions.allOf
import io.icekeel.proto
import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression, If, IsNull, Literal}
import org.apache.spark.sql.types.BooleanType

/** What fills some buffers for each group. `operands` are the inputs of `native`, as Spark works them out. */
final case class Accumulation(native: proto.Aggregation, operands: Seq[Expression])

object Accumulation {
  private final case class NativeBuffer(
      accumulator: String,
      precision: Int,
      operands: Seq[(proto.Expression, Expression)])

  /** `overflowIsFinal` says whether a decimal sum that overflows stays null, if that is known. */
  def of(
      input: Seq[Attribute],
      keys: Seq[Expression],
      wanted: Seq[Buffer],
      output: Seq[Attribute],
      overflowIsFinal: => Option[Boolean]): Either[String, Accumulation] = {
    val expressions = new Expressions(input)
    lazy val decimalSum = overflowIsFinal
      .map(if (_) "hashed_decimal_sum" else "decimal_sum")
      .toRight("Spark's settings for generated code leave open how a sum of decimals overflows")
    for {
      nativeKeys <- allOf(keys.map(expressions.value))
      buffers <- allOf(wanted.map(translate(_, expressions, decimalSum)))
      columns <- allOf(output.map(column => Wire.field(column.dataType)))
    } yield {
      val inputs = buffers.flatMap(_.operands.map(_._1)).distinct
      val native = proto.Aggregation.newBuilder.addAllKeys(nativeKeys.asJava).addAllInputs(inputs.asJava)
      for (buffer <- buffers)
        native.addBuffersBuilder
          .setAccumulator(buffer.accumulator)
          .addAllInputs(buffer.operands.map(operand => Int.box(inputs.indexOf(operand._1))).asJava)
          .setPrecision(buffer.precision)
      Accumulation(native.addAllColumns(columns.asJava).build, inputs.map(buffers.flatMap(_.operands).toMap))
    }
  }

  private def translate(
      buffer: Buffer,
      expressions: Expressions,
      decimalSum: => Either[String, String]): Either[String, NativeBuffer] = {
    def taking(
        accumulator: String,
        precision: Int,
        others: Seq[Expression] = Nil): Either[String, NativeBuffer] = {
      val operands = buffer.operand +: others
      allOf(operands.map(expressions.value)).map(native =>
        NativeBuffer(accumulator, precision, native.zip(operands)))
    }
    buffer match {
      case Buffer.Accumulated(accumulator, _, others) => taking(accumulator, 0, others)
      case Buffer.DecimalSum(_, precision, isMerge) =>
        decimalSum.flatMap(sum => taking(if (isMerge) s"merged_$sum" else sum, precision))
      case Buffer.Counted(operand) =>
        val nullOrTrue = If(IsNull(operand), Literal(null, BooleanType), Literal(true))
        taking("count", 0).left.flatMap(_ =>
          expressions.nullable(operand).map(native => NativeBuffer("count", 0, Seq((native, nullOrTrue)))))
    }
  }
}
