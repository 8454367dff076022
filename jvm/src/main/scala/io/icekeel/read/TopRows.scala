package io.icekeel.read

import scala.jdk.CollectionConverters._

import io.icekeel.pipeline.Keys
import io.icekeel.proto
import org.apache.spark.sql.catalyst.expressions.{Attribute, SortOrder}

/** Tells a scan that Spark will take only its first rows by some order. */
final case class TopRows(description: String, native: proto.Top)

object TopRows {

  /** An executor holds this many ranks for a scan. */
  private val MaxRows: Int = 10000

  /** Or why the scan must give every row. */
  def of(order: Seq[SortOrder], rows: Int, input: Seq[Attribute]): Either[String, TopRows] = for {
    _ <- Either.cond(rows >= 1 && rows <= MaxRows, (), s"it does not take from 1 to $MaxRows rows")
    keys <- Keys.translate(order, input)
  } yield TopRows(
    s"IcekeelTopN($rows, [${order.mkString(", ")}])",
    proto.Top.newBuilder.setRows(rows).addAllKeys(keys.asJava).build)
}
