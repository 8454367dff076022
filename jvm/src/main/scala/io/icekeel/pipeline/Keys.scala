package io.icekeel.pipeline

import io.icekeel.functions.{Expressions, Wire}
import io.icekeel.functions.Expressions.allOf
import io.icekeel.proto
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._

/** The columns that a shuffle or a sort moves, and the keys by which it does. */
final case class Keys(
    input: Seq[Attribute],
    values: Seq[Expression],
    nativeColumns: Seq[proto.Field],
    nativeKeys: Seq[proto.Key]) {

  /** A stage that may ask Spark for these keys. */
  def stage(work: proto.Operator.Builder, columns: Seq[Attribute]): NativeStage = new NativeStage {
    override def input: Seq[Attribute] = Keys.this.input

    override def output: Seq[Attribute] = columns

    override val operator: proto.Operator = work.build

    override def answerer(): InternalRow => UnsafeRow = {
      val project = UnsafeProjection.create(values, input)
      project(_)
    }
  }
}

object Keys {

  /** For a stage that asks Spark nothing. */
  def none(input: Seq[Attribute]): Keys = Keys(input, Nil, Nil, Nil)

  /** Or why they stay with Spark. */
  def of(order: Seq[SortOrder], input: Seq[Attribute]): Either[String, Keys] =
    for (nativeKeys <- translate(order, input);
      columns <- allOf(input.map(column => Wire.column(column.dataType))))
      yield Keys(input, order.map(_.child), columns, nativeKeys)

  def translate(order: Seq[SortOrder], input: Seq[Attribute]): Either[String, Seq[proto.Key]] = {
    val expressions = new Expressions(input)
    allOf(order.map { key =>
      expressions
        .value(key.child)
        .map(
          proto.Key.newBuilder
            .setValue(_)
            .setIsDescending(key.direction == Descending)
            .setHasNullsFirst(key.nullOrdering == NullsFirst)
            .build)
    })
  }
}
