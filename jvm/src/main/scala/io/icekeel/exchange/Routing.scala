package io.icekeel.exchange

import java.nio.{ByteBuffer, ByteOrder}

import com.google.protobuf.ByteString
import io.icekeel.proto
import io.icekeel.spark.SparkInternals
import org.apache.spark.RangePartitioner
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.codegen.LazilyGeneratedOrdering
import org.apache.spark.sql.catalyst.plans.physical._

/**
 * Which partition a row goes to. The library and Spark's expressions agree on it, so any attempt may use
 * either.
 */
private sealed trait Routing extends Serializable {
  def partitions: Int

  def describe(frames: proto.ToFrames.Builder): proto.ToFrames.Builder

  def inSpark(input: Seq[Attribute]): InternalRow => Int
}

private object Routing {
  final class Hashed(keys: Seq[Expression], override val partitions: Int) extends Routing {
    override def describe(frames: proto.ToFrames.Builder): proto.ToFrames.Builder =
      frames.setHashed(partitions)

    override def inSpark(input: Seq[Attribute]): InternalRow => Int =
      if (keys.isEmpty) _ => 0
      else {
        val partition =
          UnsafeProjection.create(Seq(HashPartitioning(keys, partitions).partitionIdExpression), input)
        partition(_).getInt(0)
      }
  }

  private final class Ranged(keys: Seq[Expression], ranges: RangePartitioner[InternalRow, Null])
      extends Routing {
    override def partitions: Int = ranges.numPartitions

    override def describe(frames: proto.ToFrames.Builder): proto.ToFrames.Builder = {
      val bounds = SparkInternals.rangeBounds(ranges).map(_.asInstanceOf[UnsafeRow].getBytes)
      val rows =
        ByteBuffer.allocate(8 + bounds.map(8 + _.length).sum).order(ByteOrder.LITTLE_ENDIAN).putLong(0)
      bounds.foreach(bound => rows.putLong(bound.length.toLong).put(bound))
      frames.setRangeBounds(ByteString.copyFrom(rows.array))
    }

    override def inSpark(input: Seq[Attribute]): InternalRow => Int = {
      val keyOf = UnsafeProjection.create(keys, input)
      row => ranges.getPartition(keyOf(row))
    }
  }

  /** Runs a job that samples `keyRows`, which are `UnsafeRow`s of the keys alone. */
  def sampled(ranges: RangePartitioning, keyRows: RDD[InternalRow], samplesPerPartition: Int): Routing = {
    implicit val ordering: Ordering[InternalRow] = new LazilyGeneratedOrdering(
      ranges.ordering.zipWithIndex.map { case (key, place) =>
        SortOrder(BoundReference(place, key.dataType, nullable = true), key.direction, key.nullOrdering, Nil)
      })
    val pairs = keyRows.map(row => (row.copy(), null))
    new Ranged(
      ranges.ordering.map(_.child),
      new RangePartitioner(ranges.numPartitions, pairs, true, samplesPerPartition))
  }
}
