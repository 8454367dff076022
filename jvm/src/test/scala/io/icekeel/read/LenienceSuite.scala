package io.icekeel.read

import java.nio.charset.StandardCharsets.ISO_8859_1
import java.util.Collections

import io.icekeel.support.{Data, Env, ImportedFiles}
import io.icekeel.support.ParquetBytes._
import org.apache.parquet.format._
import org.apache.parquet.format.FieldRepetitionType.{OPTIONAL, REQUIRED}

/** Footers and pages that bend the format, and that iceberg-java reads. */
class LenienceSuite extends ImportedFiles {
  private val Columns = "id bigint, s string, d decimal(9, 2), t timestamp"

  private lazy val sound: Array[Byte] = {
    val table = createAs(
      "SELECT id, md5(string(id)) AS s, cast(id AS decimal(9, 2)) AS d, timestamp_seconds(id) AS t FROM range(0, 600, 1, 1)")(
      Data.SmallGroups ++ Seq[(String, Any)]("enabled.column.id" -> true, "max-bytes" -> 128).map {
        case (key, value) => (s"write.parquet.bloom-filter-$key", value)
      }: _*)
    Data.bytesOf(iceberg(table), dataFiles(table).head.location)
  }

  private def claiming(change: FileMetaData => Any): () => Array[Byte] = () => withClaim(sound)(change)

  private def inChunks(change: ColumnMetaData => Any): () => Array[Byte] =
    claiming(_.row_groups.forEach(_.columns.forEach(chunk => change(chunk.meta_data))))

  /** Marks a place by `change`, since Java's classes cannot hold what then replaces the mark. */
  private def replacing(mark: String, replacement: String)(change: FileMetaData => Any): () => Array[Byte] =
    () =>
      withFooter(withClaim(sound)(change)) { footer =>
        val text = new String(footer, ISO_8859_1)
        assert(text.contains(mark))
        text.replace(mark, replacement).getBytes(ISO_8859_1)
      }

  private def endingWith(fields: Int*): () => Array[Byte] = () =>
    withFooter(sound)(_.init ++ bytes(fields :+ 0: _*))

  private val Footers = Seq[(String, () => Array[Byte])](
    "metadata that is not UTF-8" ->
      replacing("@@@@", "\u00ff\u00fe\u00c3(")(
        _.addToKey_value_metadata(new KeyValue("@@@@").setValue("@@@@"))),
    "a writer's name that is not UTF-8" -> replacing("@@@@", "caf\u00e9")(_.setCreated_by("@@@@")),
    "a root's name that is not UTF-8" -> replacing("@@@@", "caf\u00e9")(_.schema.get(0).setName("@@@@")),
    "an unknown field that is a map of flags" -> endingWith(0x0b, 60, 2, 0x51, 2, 1, 4, 2),
    "an unknown field that is an empty list of no type" -> endingWith(0x09, 60, 0),
    "a known field of another type" -> endingWith(0x05, 12, 2),
    "an element after the schema's last" -> claiming(_.addToSchema(new SchemaElement("stray"))),
    "too many column orders" -> claiming(footer => footer.addToColumn_orders(footer.column_orders.get(0))),
    "a wrong total of rows" -> claiming(_.setNum_rows(7)),
    "ordinals on only some row groups" -> claiming(_.row_groups.get(1).unsetOrdinal()),
    "chunks in another order than the schema's" ->
      claiming(_.row_groups.forEach(group => Collections.swap(group.columns, 1, 2))),
    "a decimal whose scale is only in its logical type" -> claiming { footer =>
      footer.schema.get(3).unsetScale()
      footer.schema.get(3).unsetPrecision()
      footer.schema.get(3).unsetConverted_type()
    },
    "annotations that disagree" -> claiming(
      _.schema.get(4).setConverted_type(ConvertedType.TIMESTAMP_MILLIS)),
    "a negative count of nulls" -> inChunks(_.statistics.setNull_count(-1))
  )

  for ((flaw, file) <- Footers) test(s"a footer with $flaw") {
    val table = holding(Columns, file(), 600)()
    assertEquals(check(s"SELECT *, _pos FROM $table").size, 600)
    assertEquals(check(s"SELECT * FROM $table WHERE id = 512").size, 1)
  }

  test("a bloom filter that cannot be understood rules nothing out, where Java fails") {
    val table =
      holding(Columns, inChunks(chunk => chunk.setBloom_filter_offset(chunk.data_page_offset))(), 600)()
    assertEquals(nativeRows(sql(s"SELECT id FROM $table WHERE id = 512")), Seq("(512)"))
  }

  test("a row group that lacks a column which is not read") {
    val table = holding(Columns, claiming(_.row_groups.forEach(_.columns.remove(1)))(), 600)()
    assertEquals(check(s"SELECT id, d FROM $table").size, 600)
    assertMentions(failureOf(spark.table(table).collect()).last.getMessage, "do not hold")
  }

  test("each split reads the row groups that it does in Java, also where the footer's sizes are odd") {
    for (file <- Seq(
        claiming(
          _.row_groups.forEach(group => group.setTotal_compressed_size(group.total_compressed_size / 8))),
        inChunks(_.setDictionary_page_offset(0)))) {
      val table =
        holding(Columns, file(), 600)("read.split.target-size" -> 1000, "read.split.open-file-cost" -> 1000)
      assertEquals(check(s"SELECT id, input_file_block_start() FROM $table").size, 600)
    }
  }

  test("a data file whose manifest records another size is read where iceberg-java reads it") {
    for (route <- Seq("direct", "bridge"); catalog <- Seq("lake", "disk"); error <- Seq(-9, 9)) {
      val source = createAs("SELECT id FROM range(0, 600, 1, 1)", catalog = catalog)()
      val (table, file) = (create("id bigint", catalog = catalog)(), dataFiles(source).head)
      Data.register(iceberg(table), file.location, 600, Some(file.fileSizeInBytes + error))
      withConf("spark.icekeel.storage.route" -> route) {
        val tab = watch(if (isIcebergBefore(12)) {
          assertEquals(rowsOf(spark.table(table)), off(rowsOf(spark.table(table))))
        } else {
          off(failureOf(spark.table(table).collect()))
          assertMentions(failureOf(spark.table(table).collect()).last.getMessage, "truncated or overwritten")
        })
        assert(tab.has(s"IcekeelScan(route=$route"), tab.text)
      }
    }
  }

  private def plain(numbers: Int*): Array[Byte] = numbers.flatMap(littleEndian).toArray

  /** One to three numbers that rise by `step`, in miniblocks of eight. */
  private def delta(count: Int, first: Int, step: Int): Array[Byte] =
    bytes(16, 2, count, first * 2) ++ bytes((step << 1) ^ (step >> 31), 0, 0).filter(_ => count > 1)

  private val Pages = Seq[(String, String, Array[Byte], Seq[Any])](
    (
      "levels in the old bit-packed encoding",
      "int",
      file(Type.INT32, OPTIONAL, 3)(
        dataPage(3, Encoding.PLAIN, Encoding.BIT_PACKED)(bytes(0xa0) ++ plain(5, 6))),
      Seq[Any](5, null, 6)),
    (
      "an index page between data pages",
      "int",
      file(Type.INT32, REQUIRED, 2)(
        dataPage(1, Encoding.PLAIN)(plain(5)),
        page(PageType.INDEX_PAGE, plain(9))(_.setIndex_page_header(new IndexPageHeader)),
        dataPage(1, Encoding.PLAIN)(plain(6))
      ),
      Seq(5, 6)),
    (
      "a page of nulls with no dictionary indexes at all",
      "binary",
      file(Type.BYTE_ARRAY, OPTIONAL, 2)(
        page(PageType.DICTIONARY_PAGE, withLength(bytes(7)))(
          _.setDictionary_page_header(new DictionaryPageHeader(1, Encoding.PLAIN))),
        dataPage(2, Encoding.RLE_DICTIONARY)(withLength(bytes(4, 0)))
      ),
      Seq(null, null)),
    (
      "a version 2 page with wrong counts of nulls and rows",
      "binary",
      file(Type.BYTE_ARRAY, OPTIONAL, 2)(
        page(PageType.DATA_PAGE_V2, bytes(4, 1) ++ withLength(bytes(7)) ++ withLength(bytes(8)))(
          _.setData_page_header_v2(new DataPageHeaderV2(2, 9, 0, Encoding.PLAIN, 2, 0)))),
      Seq("0x07", "0x08")),
    (
      "delta miniblocks of eight values",
      "int",
      file(Type.INT32, REQUIRED, 3)(dataPage(3, Encoding.DELTA_BINARY_PACKED)(delta(3, 5, -2))),
      Seq(5, 3, 1)),
    (
      "a string that takes its prefix from the page before",
      "binary",
      file(Type.BYTE_ARRAY, REQUIRED, 3, "parquet-mr version 1.7.0 (build 0)")(
        dataPage(1, Encoding.DELTA_BYTE_ARRAY)(delta(1, 0, 0) ++ delta(1, 3, 0) ++ bytes(1, 2, 3)),
        dataPage(2, Encoding.DELTA_BYTE_ARRAY)(delta(2, 2, 1) ++ delta(2, 1, 0) ++ bytes(4, 5))
      ),
      Seq("0x010203", "0x010204", "0x01020405"))
  )

  for ((layout, ty, content, values) <- Pages) test(layout) {
    val table = holding(s"c $ty", content, values.size.toLong)(ByRows)
    assertEquals(
      check(s"SELECT _pos, c FROM $table"),
      values.zipWithIndex.map { case (value, position) => s"($position, $value)" })
  }

  for ((ty, physical, value) <- Seq(
      ("string", Type.BYTE_ARRAY, withLength(bytes(97))),
      ("int", Type.INT32, plain(5))))
    test(s"a definition level above the maximum is an error, in a column of type $ty") {
      val content = withLength(bytes(2, 1, 2, 3, 2, 1)) ++ value ++ value ++ value
      val table = holding(s"c $ty", file(physical, OPTIONAL, 3)(dataPage(3, Encoding.PLAIN)(content)), 3)()
      assertMentions(
        failureOf(spark.table(table).collect()).last.getMessage,
        Env.hdfs.uri,
        "column c",
        "definition level above the maximum of 1")
    }
}
