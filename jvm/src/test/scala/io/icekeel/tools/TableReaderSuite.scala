package io.icekeel.tools

import java.math.BigDecimal
import java.nio.ByteBuffer
import java.nio.file.{Files, Paths}
import java.time.Instant

import scala.jdk.CollectionConverters._

import com.fasterxml.jackson.databind.ObjectMapper
import com.fasterxml.jackson.databind.node.ObjectNode
import io.icekeel.support.{Data, Env}
import org.apache.iceberg.HasTableOperations
import org.apache.iceberg.expressions.Literal
import org.apache.iceberg.types.{Type, Types}

/** Tables that only a lenient reader opens, and what that reader leaves unread. */
class TableReaderSuite extends NoJvmChecks {
  private def alter(table: String, changes: String*): Unit = byJava(
    changes.map(s"ALTER TABLE $table " + _): _*)

  /** What the Rust catalog says as it loads the table, if it cannot. */
  private def refusal(table: String): Option[String] = {
    val (status, _, errors) =
      programs.ledger(table.stripPrefix("lake."), s"${Env.hdfs.uri}/warehouse", "load").end()
    Some(errors).filter(_ => status != 0)
  }

  test("partitions with names that are not ASCII, of UUIDs, and two of one decimal type") {
    val table = create("id bigint, `日期` date, `città` string, a decimal(9, 2), b decimal(9, 2)")(
      "write.delete.mode" -> "merge-on-read")
    iceberg(table).updateSchema.addColumn("u", Types.UUIDType.get).commit()
    Seq("日期", "città", "a", "b", "u").foldLeft(iceberg(table).updateSpec)(_.addField(_)).commit()
    val uuid = "concat(repeat(hex(id % 2 * 15), 8), '-0000-0000-0000-000000000001')"
    byJava(
      s"INSERT INTO $table SELECT id, date'2026-01-01', 'è', id % 2 - 0.5, 7, lower($uuid) FROM range(20)")
    alter(table, "ALTER COLUMN a TYPE decimal(20, 2)")
    byJava(s"DELETE FROM $table WHERE id % 3 = 0")
    agreeOn(table)
    agreeOn(table, "SELECT id FROM %s WHERE a < 0 AND `città` = 'è'")
    val byUuid = s"SELECT id FROM ${at(table)} WHERE u = 'ffffffff-0000-0000-0000-000000000001'"
    assertHolds(byCli(byUuid), sql(s"SELECT id FROM $table WHERE id % 2 = 1"), byUuid)
    assertEquals(refusal(table), None)
    programs
      .python(s"${Env.hdfs.uri}/warehouse", s"catalog.purge_table('${table.stripPrefix("lake.")}')")
      .lines
    assert(!spark.catalog.tableExists(table))
  }

  test("a table that was upgraded from version 1, with an unknown column that is dropped") {
    val table = createAs("SELECT id FROM range(5)")("format-version" -> 1)
    alter(table, "SET TBLPROPERTIES ('format-version'='3')")
    assertEquals(refusal(table), None)
    iceberg(table).updateSchema.addColumn("nothing", Types.fromPrimitiveString("unknown")).commit()
    assertEquals(
      programs.cli("sql", "--format=json", s"SELECT * FROM ${at(table)} WHERE id = 1").lines,
      Seq("""{"id":1,"nothing":null}"""))
    alter(table, "DROP COLUMN nothing")
    agreeOn(table)
    assertMentions(refusal(table).mkString, "the type", "unknown", "nothing")
  }

  test("a partition field of version 1 that is dropped, and then its column") {
    val table = createAs("SELECT id, id % 2 AS p FROM range(5)", "PARTITIONED BY (p)")("format-version" -> 1)
    alter(table, "DROP PARTITION FIELD p", "DROP COLUMN p")
    agreeOn(table)
    assertMentions(refusal(table).mkString, "whose column was dropped")
  }

  test("a struct that is nested 59 deep") {
    val table = createAs(
      s"SELECT id, ${(1 to 59).foldLeft("id")((inner, _) => s"named_struct('a', $inner)")} AS s FROM range(3)")()
    val query = s"SELECT s${".a" * 59} AS leaf FROM "
    assertHolds(byCli(query + at(table)), sql(query + table), query)
    assertEquals(
      programs.python("/", s"print(catalog.read(${at(table)}).to_arrow().num_rows)").lines,
      Seq("3"))
    assertMentions(refusal(table).mkString, "nested this deeply")
  }

  test("defaults of each type, and variants") {
    needsSpark("4.0")
    val table = createAs("SELECT id, parse_json('[1]') AS v FROM range(2)")("format-version" -> 3)
    val defaults = Seq[(Type, Literal[_])](
      Types.DecimalType.of(9, 2) -> Literal.of(new BigDecimal("-1.50")),
      Types.DateType.get -> Literal.of("1969-12-31"),
      Types.TimestampType.withZone -> Literal.of("2026-01-31T12:00:00.000001+01:00"),
      Types.TimestampType.withoutZone -> Literal.of("1900-01-31T12:00:00"),
      Types.StringType.get -> Literal.of("é"),
      Types.UUIDType.get -> Literal.of("f79c3e09-677c-4bbd-a479-3f349cb785e7"),
      Types.BinaryType.get -> Literal.of(ByteBuffer.wrap(Array[Byte](0, -1)))
    )
    val update = iceberg(table).updateSchema
    for (((ty, value), number) <- defaults.zipWithIndex)
      Data.addWithDefault(update, null, s"c$number", ty, value.to[AnyRef](ty))
    update.commit()
    agreeOn(table, s"SELECT id, ${defaults.indices.map("c" + _).mkString(", ")} FROM %s")
    val parts = s"print(catalog.read(${at(table)}).to_arrow()['v'][0].as_py().keys())"
    assertEquals(programs.python("/", parts).lines, Seq("dict_keys(['value', 'metadata'])"))
  }

  test("the oldest form of metadata, with a type and a transform that are not known") {
    val table = createAs("SELECT id, id % 2 AS p, 'x' AS later FROM range(6)", "PARTITIONED BY (p)")(
      "format-version" -> 1)
    val current = iceberg(table).asInstanceOf[HasTableOperations].operations.current.metadataFileLocation
    val metadata = new ObjectMapper().readTree(Data.bytesOf(iceberg(table), current)).asInstanceOf[ObjectNode]
    metadata.remove(
      Seq("schemas", "current-schema-id", "partition-specs", "default-spec-id", "sort-orders", "refs").asJava)
    metadata.at("/schema/fields/2").asInstanceOf[ObjectNode].put("type", "hologram")
    metadata.at("/partition-spec/0").asInstanceOf[ObjectNode].put("transform", "spiral[3]").remove("field-id")
    val manifests = metadata
      .at("/snapshots/0")
      .asInstanceOf[ObjectNode]
      .without[ObjectNode]("manifest-list")
      .putArray("manifests")
    iceberg(table).currentSnapshot.allManifests(iceberg(table).io).forEach(file => manifests.add(file.path))
    val file = Files.writeString(Env.scratch().resolve("v1.metadata.json"), metadata.toString)
    assertHolds(
      byCli(s"SELECT id, p FROM 'file:$file' WHERE p = 1"),
      sql(s"SELECT id, p FROM $table WHERE p = 1"),
      file)
    assertMentions(
      programs.cli("sql", s"SELECT * FROM 'file:$file'").failure,
      "column later: the type hologram is not known")
  }

  test("Avro delete files are refused by name") {
    val table = createAs("SELECT id FROM range(0, 5, 1, 1)")(
      "write.delete.mode" -> "merge-on-read",
      "write.delete.format.default" -> "avro")
    byJava(s"DELETE FROM $table WHERE id = 1")
    assertMentions(
      programs.cli("sql", s"SELECT * FROM ${at(table)}").failure,
      deleteFiles(table).head.location,
      "delete file is AVRO")
  }

  private val Values =
    """SELECT id, int(id - 5) AS i, cast(id / 4 AS decimal(9, 2)) AS d, concat('é', id % 4, id) AS s, id % 2 = 0 AS flag,
      |  date_add(date'2025-11-20', int(id) * 20) AS day, timestamp_seconds(1767225600 + (id - 6) * 2400) AS ts,
      |  named_struct('k', id) AS nested FROM range(0, 12, 1, 1)""".stripMargin

  for ((transform, conditions) <- Seq(
      "flag" -> Seq("flag", "NOT flag"),
      "i" -> Seq("i != 0 AND i < 2", "i IN (-5, 6)"),
      "bucket(5, id)" -> Seq("id = 7", "id IN (1, 2)"),
      "bucket(5, s)" -> Seq("s = 'é15' OR s = 'é37'"),
      "bucket(5, d)" -> Seq("d = 1.25"),
      "bucket(5, day)" -> Seq("day = DATE '2025-12-10'"),
      "bucket(5, nested.k)" -> Seq("nested.k = 3"),
      "truncate(3, i)" -> Seq("i < 0", "i > 2", "i = -4"),
      "truncate(100, d)" -> Seq("d >= 2"),
      "truncate(2, s)" -> Seq("s LIKE 'é1%'", "s >= 'é3'"),
      "years(day)" -> Seq("day < DATE '2026-01-01'"),
      "months(day)" -> Seq("day BETWEEN DATE '2026-01-01' AND DATE '2026-02-28'"),
      "days(ts)" -> Seq("ts < '2026-01-01 00:00:00'"),
      "hours(ts)" -> Seq("ts >= '2026-01-01 02:00:00'")
    )) test(s"only the files that Java plans are opened, by $transform") {
    val table =
      createAs(Values, s"PARTITIONED BY ($transform)", "disk")("write.metadata.metrics.default" -> "none")
    for (condition <- conditions) {
      val query = s"SELECT id FROM %s WHERE $condition"
      val wanted = off(sql(s"SELECT _file FROM $table WHERE $condition").collect().map(_.getString(0)).toSet)
      val others =
        dataFiles(table).map(_.location).filterNot(wanted).map(file => Paths.get(file.stripPrefix("file:")))
      assert(others.nonEmpty)
      others.foreach(file => Files.move(file, file.resolveSibling("hidden")))
      val found =
        try byCli(query.replace("%s", at(table)))
        finally others.foreach(file => Files.move(file.resolveSibling("hidden"), file))
      assertHolds(found, sql(query.replace("%s", table)), query)
    }
  }

  test("the least numbers and the last instants before 1970 are found where Java has put them") {
    val rows =
      s"VALUES (${Int.MinValue}, timestamp_micros(-1)), (5, timestamp_micros(-86400000001)), (7, timestamp_micros(-86399999999)) AS t(i, ts)"
    val table = createAs(s"SELECT * FROM $rows", "PARTITIONED BY (truncate(10, i), days(ts))", "disk")()
    for (condition <- Seq(
        "i < 0",
        s"i = ${Int.MinValue}",
        "ts < '1970-01-01'",
        "ts = '1969-12-30 23:59:59.999999'",
        "ts > '1969-12-31'"))
      assertHolds(
        byCli(s"SELECT * FROM ${at(table)} WHERE $condition"),
        sql(s"SELECT * FROM $rows WHERE $condition"),
        condition)
  }

  test("a manifest that its partitions rule out is not opened") {
    val table = createAs("SELECT id, 1 AS p FROM range(3)", "PARTITIONED BY (p)")()
    val first = iceberg(table).currentSnapshot.allManifests(iceberg(table).io).get(0).path
    byJava(s"INSERT INTO $table VALUES (5, 2), (6, NULL)")
    iceberg(table).io.deleteFile(first)
    for (condition <- Seq("p > 1", "p IS NULL")) agreeOn(table, s"SELECT * FROM %s WHERE $condition")
    assertMentions(programs.cli("sql", s"SELECT * FROM ${at(table)}").failure, first)
  }

  test("time travel and the metadata tables give Java's rows") {
    val table = createAs("SELECT id, id % 2 AS p, 'old' AS s FROM range(8)", "PARTITIONED BY (p)")(
      "write.delete.mode" -> "merge-on-read")
    val first = iceberg(table).currentSnapshot
    alter(
      table,
      "CREATE TAG first",
      "CREATE BRANCH audit",
      "RENAME COLUMN s TO t",
      "ADD COLUMN day date",
      "ADD PARTITION FIELD days(day)")
    byJava(
      s"INSERT INTO $table.branch_audit VALUES (8, 0, 'audit', NULL)",
      s"INSERT INTO $table VALUES (9, 1, 'new', date'2026-01-01')",
      s"DELETE FROM $table WHERE id = 2"
    )
    val time = Instant.ofEpochMilli(first.timestampMillis)
    for (moment <- Seq(
        s"VERSION AS OF ${first.snapshotId}",
        "VERSION AS OF 'first'",
        "FOR SYSTEM_VERSION AS OF 'audit'",
        s"TIMESTAMP AS OF '$time'"))
      agreeOn(table, s"SELECT x.* FROM %s $moment x")
    agreeOn(
      table,
      "SELECT committed_at, snapshot_id, parent_id, operation, manifest_list, summary FROM %s.snapshots")
    agreeOn(
      table,
      "SELECT content, file_path, file_format, spec_id, partition, record_count, file_size_in_bytes FROM %s.files")
    agreeOn(
      table,
      "SELECT partition, spec_id, record_count, file_count, total_data_file_size_in_bytes, position_delete_record_count, equality_delete_file_count FROM %s.partitions"
    )
  }
}
