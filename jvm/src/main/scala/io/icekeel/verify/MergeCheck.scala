package io.icekeel.verify

import scala.collection.mutable

import io.icekeel.merge.Partials
import io.icekeel.pipeline.{SparkBuffers, UnsafeCopies}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{UnsafeProjection, UnsafeRow}

/** Has Spark's expressions merge a task's first groups too. All partials come before any group. */
final class MergeCheck(partials: Partials) {
  private val keyOf: UnsafeProjection = partials.keyProjection()
  private val buffers: SparkBuffers = partials.buffers()
  private val comparison: BufferComparison = new BufferComparison(partials.functions)
  private val bufferOf: UnsafeProjection =
    UnsafeProjection.create(partials.columns.drop(partials.keys.size), partials.columns)
  private val pack: UnsafeProjection =
    UnsafeCopies.of(partials.columns.drop(partials.keys.size).map(_.dataType))

  /** None for a group that has been given. */
  private val expected: mutable.Map[UnsafeRow, Option[InternalRow]] = mutable.Map.empty
  private var bytes: Long = 0

  private def hasAllGroups: Boolean = bytes < BufferComparison.MaxBytes

  def addPartial(row: InternalRow): Unit = {
    val key = keyOf(row)
    if (hasAllGroups && !expected.contains(key)) {
      expected(key.copy()) = Some(buffers.empty())
      bytes += BufferComparison.EntryBytes + key.getSizeInBytes + bufferOf(row).getSizeInBytes
    }
    expected.get(key).flatten.foreach(buffers.add(_, row))
  }

  def verifyGroup(row: InternalRow): Unit = expected.get(keyOf(row)) match {
    case Some(Some(spark)) =>
      comparison
        .difference(bufferOf(row), pack(spark), isInParts = true)
        .foreach(name => fail(s"$name of a group"))
      expected(keyOf(row)) = None
    case Some(None) => fail("Icekeel gives a group twice")
    case None => if (hasAllGroups) fail("only Icekeel has a group")
  }

  def finish(): Unit = if (expected.valuesIterator.exists(_.nonEmpty)) fail("Icekeel lacks a group")

  private def fail(what: String): Unit = throw Difference.failure("a final aggregate", what)
}
