package io.icekeel.pipeline

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{JoinedRow, UnsafeProjection}
import org.apache.spark.sql.catalyst.util.{ArrayBasedMapData, GenericArrayData}
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.types.UTF8String

class UnsafeCopiesSuite extends munit.FunSuite {
  private val Columns: Seq[(DataType, Any)] = Seq(
    LongType -> 7L,
    StringType -> UTF8String.fromString("seven"),
    DecimalType(30, 2) -> Decimal(BigDecimal("1e25"), 30, 2),
    IntegerType -> null,
    ArrayType(IntegerType) -> new GenericArrayData(Seq[Any](1, null)),
    MapType(LongType, DoubleType) -> ArrayBasedMapData(Map(1L -> null)),
    new StructType().add("flag", BooleanType).add("none", StringType) -> InternalRow(true, null)
  )

  for (repeats <- Seq(0, 1, 200))
    test(s"a kept class gives Spark's bytes for ${repeats * Columns.size} columns") {
      val (types, values) = Seq.fill(repeats)(Columns).flatten.unzip
      val row = InternalRow.fromSeq(values)
      val (copy, expected) = (UnsafeCopies.of(types), UnsafeProjection.create(types.toArray)(row))
      assert(copy.getClass.getName.endsWith("Copier"), "the class did not compile")
      assertEquals(copy(row), expected)
      assertEquals(UnsafeCopies.of(types, first = 2)(new JoinedRow(InternalRow(1, 2), row)), expected)
    }

  test("two projections of the same types share no buffer") {
    val rows = Seq(1L, 2L).map(number => UnsafeCopies.of(Seq(LongType))(InternalRow(number)))
    assertEquals(rows.map(_.getLong(0)), Seq(1L, 2L))
  }
}
