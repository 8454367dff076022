package io.icekeel.pipeline

import java.util.Arrays

import scala.collection.compat._
import scala.jdk.CollectionConverters._
import scala.util.{Try, Using}

import io.icekeel.LargeStack
import io.icekeel.functions.{Expressions, Wire}
import io.icekeel.functions.Expressions.{allOf, Translated}
import io.icekeel.jni.RowBuffer
import io.icekeel.proto
import org.apache.spark.SparkEnv
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.types.UTF8String

/**
 * The key of a z-order rewrite, which Iceberg computes in UDFs. Their sizes are hidden in closures and their
 * bytes differ between releases, so both are found out by running them on samples.
 */
private object ZOrderKey {
  private val MaxColumns: Int = 16
  private val MaxBytes: Int = 4096

  /** The samples are a few kilobytes, and belong to no task. */
  private val Budget: proto.TaskBudget =
    proto.TaskBudget.newBuilder.setAttempt(-1).setCap(Long.MaxValue / 4).setSlots(1).build

  private val Longs: Seq[Long] = Seq(1, 0, -1, 0x0123456789abcdefL, Long.MinValue, Long.MaxValue)
  private val Doubles: Seq[Double] = Seq(1.1, 0.0, -0.0, -2.7e20, 3e-30, Double.NaN, Double.NegativeInfinity)
  private val Texts: Seq[UTF8String] =
    Seq("a", "", "é雪🙂" * MaxBytes, "a雪" * MaxBytes, "🙂" * MaxBytes, "z" * MaxBytes).map(
      UTF8String.fromString)

  /** The first of each is not null. */
  private val Samples: Map[DataType, Seq[Any]] = Map[DataType, Seq[Any]](
    BooleanType -> Seq(true, false),
    IntegerType -> (Longs.map(_.toInt) :+ Int.MinValue),
    LongType -> Longs,
    TimestampNTZType -> Longs.map(_ / 1000),
    FloatType -> Doubles.map(_.toFloat),
    DoubleType -> Doubles,
    StringType -> Texts,
    BinaryType -> Texts.map(_.getBytes)
  ).map { case (ty, values) => (ty, values :+ null) }

  /** None for any other expression. */
  def translate(call: Expression, expressions: Expressions): Option[Translated] = call match {
    case key: ScalaUDF if key.udfName.contains("INTERLEAVE_BYTES") && key.dataType == BinaryType =>
      val parts = key.children.collect { case array: CreateArray => array.children }.flatten
      val operands = parts.collect { case part: ScalaUDF if part.children.size == 1 => part.children.head }
      Option.when(key.children.size == 1 && parts.nonEmpty && operands.size == parts.size) {
        for {
          _ <- Either.cond(parts.size <= MaxColumns, (), s"a z-order has more than $MaxColumns columns")
          native <- allOf(operands.map(expressions.value))
          sizes <- Try(agreedSizes(key, parts)).toOption.flatten
            .toRight("this Iceberg's z-order key is not ours")
        } yield nativeCall(native, sizes)
      }
    case _ => None
  }

  private def nativeCall(operands: Seq[proto.Expression], sizes: Seq[Int]): proto.Expression =
    proto.Expression.newBuilder
      .setResult(proto.Field.newBuilder.setKind(proto.TypeKind.TYPE_KIND_BINARY))
      .setFunction("z_order")
      .addAllOperands(operands.asJava)
      .addAllLiterals(sizes.map(Wire.literal(_, IntegerType)).asJava)
      .build

  /** The bytes of the key and then of each part, if the library gives Iceberg's key for every sample. */
  private def agreedSizes(key: ScalaUDF, parts: Seq[Expression]): Option[Seq[Int]] = {
    val input = parts.map(part => AttributeReference("sample", part.children.head.dataType)())
    val unbound = key.withNewChildren(Seq(CreateArray(parts.zip(input).map { case (part, column) =>
      part.withNewChildren(Seq(column))
    })))
    // The UDFs make their buffers as they are deserialised.
    val serializer = SparkEnv.get.closureSerializer.newInstance()
    val iceberg = serializer.deserialize[Expression](
      serializer.serialize(BindReferences.bindReference(unbound, input)),
      Thread.currentThread.getContextClassLoader)
    val rows = Seq.tabulate(Samples.values.map(_.size).max)(row =>
      InternalRow.fromSeq(
        input.map(column => Samples(column.dataType)).map(values => values(row % values.size))))
    def bytesOf(part: Expression, row: InternalRow): Array[Byte] =
      part.eval(row).asInstanceOf[Array[Byte]].clone
    val sizes = (iceberg +: iceberg.children.head.children).map(bytesOf(_, rows.head).length)
    val operands =
      allOf(input.map(new Expressions(input).value)).toOption.filter(_ => sizes.tail.sum <= MaxBytes)
    operands
      .map(native => nativeKeys(nativeCall(native, sizes), input, rows))
      .filter(_.corresponds(rows.map(bytesOf(iceberg, _)))(Arrays.equals(_, _)))
      .map(_ => sizes)
  }

  private def nativeKeys(
      call: proto.Expression,
      input: Seq[Attribute],
      rows: Seq[InternalRow]): Seq[Array[Byte]] = {
    val projection = proto.Projection.newBuilder
      .addComputed(call)
      .addOutputs(proto.Projection.Output.newBuilder.addColumns(input.size))
      .build
    val stage = ProjectStage(input, Seq(AttributeReference("key", BinaryType)()), Nil, projection)
    val (schema, buffer) = (RunningPipeline.schemaOf(input), new RowBuffer(input.size))
    val pack = UnsafeCopies.of(schema.map(_.dataType))
    rows.foreach(row => buffer.append(pack(row)))
    val stack = LargeStack.ifNeeded(false)
    Using.resource(new RunningPipeline(Budget, Pipelines.fed(Seq(stage)), schema, Seq(stage), null, stack)) {
      pipeline =>
        pipeline.offer(buffer)
        pipeline.advance()
        pipeline.batch.toList.flatMap(batch => List.tabulate(batch.numRows)(batch.column(0).getBinary))
    }
  }
}
