package io.icekeel.support

import scala.jdk.CollectionConverters._

import io.icekeel.dev.SqlTab
import munit.Location
import org.apache.iceberg.SortDirection
import org.apache.iceberg.NullOrder.NULLS_FIRST
import org.apache.spark.sql.functions.expr

/** For writes that are shuffled or sorted, whose files need not hold the same rows as Java's. */
abstract class LayoutChecks extends TwinSuite {
  val Verified: (String, Any) = "spark.icekeel.verify.fraction" -> 1

  /** Spark's own operators show without the prefix. */
  def assertNative(tab: SqlTab, operators: String*)(implicit at: Location): Unit = for (operator <- operators)
    assert(tab.has(s"Icekeel$operator") && !tab.nodes.exists(_.startsWith(s"$operator ")), tab.text)

  def orderBy(table: String, order: String): Unit = byJava(s"ALTER TABLE $table WRITE $order")

  /** Runs `statement` on both twins, and compares the rows of each partition. */
  def writeBoth(twins: Twins)(statement: String => String)(implicit at: Location): SqlTab = {
    val tab = writeNatively(statement(twins.ours))
    byJava(statement(twins.java))
    assertSamePartitions(twins)
    tab
  }

  def assertSamePartitions(twins: Twins)(implicit at: Location): Unit = {
    val partition = if (iceberg(twins.ours).spec.isPartitioned) ", _partition" else ""
    off(
      assertEquals(
        rowsOf(sql(s"SELECT *$partition FROM ${twins.ours}")),
        rowsOf(sql(s"SELECT *$partition FROM ${twins.java}"))))
  }

  /** By Spark's own comparisons: no row of a file comes after one with a higher rank. */
  def assertFilesSorted(table: String)(implicit at: Location): Unit = off {
    val (schema, catalog) = (iceberg(table).schema, table.takeWhile(_ != '.'))
    val keys = iceberg(table).sortOrder.fields.asScala.map { field =>
      val column = schema.findColumnName(field.sourceId)
      val key = field.transform.toString.split("[\\[\\]]") match {
        case Array("identity") => column
        case Array(period) => s"$catalog.system.${period}s($column)"
        case sized => s"$catalog.system.${sized(0)}(${sized(1)}, $column)"
      }
      s"$key ${if (field.direction == SortDirection.ASC) "ASC" else "DESC"} NULLS ${if (field.nullOrder == NULLS_FIRST) "FIRST"
        else "LAST"}"
    }
    val ranked = sql(
      s"SELECT _file, _pos, rank() OVER (PARTITION BY _file ORDER BY ${keys.mkString(", ")}) AS place FROM $table")
    val falls = ranked.select(expr("place < lag(place) OVER (PARTITION BY _file ORDER BY _pos)").as("falls"))
    assertEquals(falls.where("falls").count(), 0L)
  }

  /** Each row in its file, in the file's order. */
  def rowsInOrder(table: String): Seq[String] =
    off(sql(s"SELECT * FROM $table ORDER BY _file, _pos").collect().toSeq.map(SqlSuite.render))
}
