package io.icekeel.verify

import io.icekeel.pipeline.UnsafeCopies
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.XXH64
import org.apache.spark.sql.types.StructType

/** The number of some rows, and a checksum that does not depend on their order. */
final case class Tally(rows: Long = 0, checksum: Long = 0) {
  def +(other: Tally): Tally = Tally(rows + other.rows, checksum + other.checksum)

  /** Fails unless `taken`, the tally of what went into `what`, is this one. */
  def verify(taken: Tally, what: String): Unit =
    if (this != taken)
      throw Difference.failure(
        what,
        if (rows == taken.rows) s"it changed a value of its $rows rows"
        else s"it took ${taken.rows} rows and gave $rows")
}

object Tally {

  /** Lays each row out anew, so that its bytes do not depend on what made it. */
  def ofRow(schema: StructType): InternalRow => Tally = {
    val project = UnsafeCopies.of(schema.map(_.dataType))
    row => {
      val packed = project(row)
      Tally(1, XXH64.hashUnsafeBytes(packed.getBaseObject, packed.getBaseOffset, packed.getSizeInBytes, 0))
    }
  }
}
