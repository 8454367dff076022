package io.icekeel.support

import io.icekeel.dev.SqlTab
import munit.Location

/** For tests of which route moves the bytes. */
abstract class StorageSuite extends SqlSuite {
  val Columns = "id bigint, b binary"

  /** 72 bytes a row that do not compress. */
  def randomRows(count: Int = 20000): String =
    s"SELECT id, unhex(sha2(string(id), 512)) AS b FROM range(0, $count, 1, 1)"

  def digest(source: String): String = s"SELECT count(*), sum(hash(*)) FROM $source"

  def asCatalogProperties(settings: Iterable[(String, Any)]): Seq[(String, String)] =
    settings.toSeq.map { case (key, value) => (s"hadoop.$key", value.toString) }

  /** Asserts the route in the plan, and the one that moved every byte. */
  def assertRoute(planned: String, moved: String)(tab: SqlTab)(implicit at: Location): SqlTab = {
    val routes = "Icekeel\\w+\\(route=(\\w+)".r.findAllMatchIn(tab.text).map(_.group(1)).toSet
    assert(routes == Set(planned) && tab.fallbacks.isEmpty, tab.text)
    assertEquals((tab.bytesDirect > 0, tab.bytesBridged > 0), (moved == "direct", moved == "bridge"))
    tab
  }

  /** Checks that `table` holds just `randomRows(count)`, by us and by Java. */
  def readBack(table: String, count: Int = 20000)(implicit at: Location): SqlTab = {
    val (rows, tab) = SqlTab.during(spark)(rowsOf(sql(digest(table))))
    assertEquals(rows, rowsOf(sql(digest(s"(${randomRows(count)})"))))
    assertEquals(rows, off(rowsOf(sql(digest(table)))))
    tab
  }

  /** Writes and reads a new table, and returns it. */
  def roundTrip(catalog: String, route: String = "direct", why: String = "")(properties: (String, Any)*)(
      implicit at: Location): String = {
    val table = create(Columns, catalog = catalog)(properties: _*)
    for (tab <- Seq(watch(sql(s"INSERT INTO $table ${randomRows()}")), readBack(table)))
      assertMentions(assertRoute(route, route)(tab).text, why)
    table
  }
}
