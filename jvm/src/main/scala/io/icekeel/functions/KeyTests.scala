package io.icekeel.functions

import java.nio.ByteBuffer

import scala.jdk.CollectionConverters._

import io.icekeel.functions.Translation.{Call, SameAs}
import io.icekeel.proto
import org.apache.spark.sql.catalyst.expressions.{BloomFilterMightContain, Literal}
import org.apache.spark.sql.types.{BinaryType, BooleanType, LongType}

/**
 * Tests of a join's keys against those of its other side. Only Spark's optimiser and our planner write them.
 */
object KeyTests extends Family {
  private val OwnSet: String = "in_key_set"
  private val SparksBloomFilter: String = "might_contain"
  private val BloomFilterVersions: Set[Int] = Set(1, 2)

  override val all: Seq[Registration[Translation]] = Seq(
    function[InKeySet]("") { case InKeySet(word, set, isHashed, mayRest) =>
      val flags = Seq(isHashed, mayRest).map(flag => integer(if (flag) 1 else 0))
      val literals =
        Seq(Wire.literal(set.bytes, BinaryType), Wire.literal(set.lowest.getOrElse[Any](null), LongType))
      Call(OwnSet, if (isHashed) word.children else Seq(word), literals ++ flags)
    },
    function[BloomFilterMightContain]("")(Function.unlift { call: BloomFilterMightContain =>
      Some(call.left)
        .filter(filter => filter.foldable || SubqueryValue.settles(filter))
        .map(_.eval())
        .collect {
          case null => SameAs(Literal(null, BooleanType))
          case bytes: Array[Byte] if BloomFilterVersions(ByteBuffer.wrap(bytes).getInt) =>
            Call(SparksBloomFilter, Seq(call.right), Seq(Wire.literal(bytes, BinaryType)))
        }
    })
  )

  /** The size of the bits that `conjunct` holds, if it is such a test. */
  def bulkBytes(conjunct: proto.Expression): Long =
    if (conjunct.getFunction != OwnSet && conjunct.getFunction != SparksBloomFilter) 0
    else conjunct.getLiteralsList.asScala.map(_.getBinary.size.toLong).sum
}
