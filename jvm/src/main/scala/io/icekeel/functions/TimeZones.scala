package io.icekeel.functions

import java.nio.{ByteBuffer, ByteOrder}
import java.time.{Instant, ZoneId, ZoneOffset}
import java.time.temporal.ChronoUnit

import scala.jdk.CollectionConverters._

import io.icekeel.proto
import io.icekeel.storage.Recent
import org.apache.spark.sql.catalyst.expressions.TimeZoneAwareExpression
import org.apache.spark.sql.types.{BinaryType, DataType, TimestampType}

/**
 * Gives the library this JVM's own rules for a zone. `native/functions/src/time/zone.rs` describes the table.
 */
private object TimeZones {
  private val YearSeconds: Long = ChronoUnit.YEARS.getDuration.getSeconds

  /** A whole cycle of the calendar, and a year in which its last gap or overlap may end. */
  private val ListedYears: Int = 401

  private val tables: Recent[ZoneId, proto.Literal] = new Recent(capacity = 32)

  /** The zone in which `call` reads a value of `ty`. One that is no instant stands for itself in UTC. */
  def of(call: TimeZoneAwareExpression, ty: DataType): proto.Literal =
    table(if (ty == TimestampType) call.zoneId else ZoneOffset.UTC)

  def table(zone: ZoneId): proto.Literal = tables.getOrPut(zone, Long.MaxValue) {
    val rules = zone.getRules
    val repeatsFrom = rules.getTransitions.asScala.lastOption.fold(0L)(_.toEpochSecond) + 2 * YearSeconds
    val changes = Iterator
      .iterate(rules.nextTransition(Instant.MIN))(change => rules.nextTransition(change.getInstant))
      .takeWhile(change => change != null && change.toEpochSecond < repeatsFrom + ListedYears * YearSeconds)
      .flatMap(change => Iterator(change.toEpochSecond, change.getOffsetAfter.getTotalSeconds.toLong))
    val words = Array(repeatsFrom, rules.getOffset(Instant.MIN).getTotalSeconds.toLong) ++ changes
    val bytes = ByteBuffer.allocate(words.length * java.lang.Long.BYTES).order(ByteOrder.LITTLE_ENDIAN)
    bytes.asLongBuffer.put(words)
    Wire.literal(bytes.array, BinaryType)
  }
}
