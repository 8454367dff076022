package io.icekeel.functions

import java.nio.{ByteBuffer, ByteOrder}

import org.apache.spark.sql.catalyst.expressions.{Expression, Predicate, UnaryExpression}
import org.apache.spark.sql.catalyst.expressions.codegen.{CodegenContext, ExprCode}
import org.roaringbitmap.{IntConsumer, RoaringBitmap}

/**
 * A set of words, each of which is a join's one integer key or else the `xxhash64` of its keys. It is a
 * bitmap from `lowest` on, or without that a bloom filter. `native/functions/src/key_set.rs` reads it too.
 */
final class KeySet private (private val bits: Array[Long], val lowest: Option[Long]) extends Serializable {
  def contains(word: Long): Boolean = {
    val (place, mask) = (placeOf(word), maskOf(word))
    place < bits.length && (bits(place.toInt) & mask) == mask
  }

  private def add(word: Long): Unit = bits(placeOf(word).toInt) |= maskOf(word)

  private val isBitmap: Boolean = lowest.nonEmpty
  private val first: Long = lowest.getOrElse(0L)

  private def placeOf(word: Long): Long =
    if (isBitmap) (word - first) >>> 6 else ((KeySet.mixed(word) >>> 32) * bits.length) >>> 32

  /** A shift takes only the last six bits of its distance. */
  private def maskOf(word: Long): Long =
    if (isBitmap) 1L << (word - first).toInt
    else {
      val hash = KeySet.mixed(word).toInt
      1L << (hash >>> 8) | 1L << (hash >>> 14) | 1L << (hash >>> 20) | 1L << (hash >>> 26)
    }

  def bytes: Array[Byte] = {
    val buffer = ByteBuffer.allocate(8 * bits.length).order(ByteOrder.LITTLE_ENDIAN)
    buffer.asLongBuffer.put(bits)
    buffer.array
  }
}

object KeySet {
  private val GoldenRatio: Long = 0x9e3779b97f4a7c15L

  /** A bloom filter with this much for each word passes about one other word in 200. */
  private val BloomBytesPerWord: Long = 2
  private val BitmapBytesPerWord: Long = 8
  private val SmallBytes: Long = 64 << 10

  private def mixed(word: Long): Long = {
    val hash = word * GoldenRatio
    (hash ^ hash >>> 32) * GoldenRatio
  }

  /** Has no other words than these, of which there is at least one. */
  def exactly(words: RoaringBitmap): KeySet = {
    val set = new KeySet(new Array(((words.last - words.first) >>> 6) + 1), Some(words.first.toLong))
    words.forEach((word => set.add(word.toLong)): IntConsumer)
    set
  }

  /**
   * `bounds` are those of words that are keys. None if `mostBytes` would leave under a byte for each word.
   */
  def of(words: Seq[Array[Long]], bounds: Option[(Long, Long)], mostBytes: Long): Option[KeySet] = {
    val count = words.map(_.length.toLong).sum
    val bitmap = bounds.collect {
      case (lowest, highest)
          if (highest - lowest) >>> 3 < mostBytes.min(SmallBytes.max(BitmapBytesPerWord * count)) =>
        new KeySet(new Array(((highest - lowest) >>> 6).toInt + 1), Some(lowest))
    }
    val set = bitmap.orElse(Some(count).filter(_ <= mostBytes).map { _ =>
      new KeySet(new Array((mostBytes.min(BloomBytesPerWord * count) / 8).toInt + 1), None)
    })
    for (filled <- set; some <- words) {
      var place = 0
      while (place < some.length) {
        filled.add(some(place))
        place += 1
      }
    }
    set
  }
}

/**
 * Whether a row's word may be in `set`.
 *
 * @param mayRest
 *   whether the library may pass rows untested where the set drops few
 */
final case class InKeySet(child: Expression, set: KeySet, isHashed: Boolean, mayRest: Boolean)
    extends UnaryExpression
    with Predicate {
  override protected def nullSafeEval(word: Any): Any = set.contains(word.asInstanceOf[Number].longValue)

  override protected def doGenCode(context: CodegenContext, code: ExprCode): ExprCode =
    defineCodeGen(context, code, word => s"${context.addReferenceObj("keys", set)}.contains($word)")

  override protected def withNewChildInternal(newChild: Expression): Expression = copy(child = newChild)
}
