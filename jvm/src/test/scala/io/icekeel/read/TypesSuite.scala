package io.icekeel.read

import java.math.BigDecimal
import java.nio.ByteBuffer
import java.util.UUID

import io.icekeel.support.{Data, Env, SqlSuite}
import org.apache.iceberg.expressions.Literal
import org.apache.iceberg.types.{Type, Types}
import org.apache.spark.sql.Row

class TypesSuite extends SqlSuite {
  private def alter(table: String, changes: String*): Unit = byJava(
    changes.map(change => s"ALTER TABLE $table $change"): _*)

  test("structs, lists and maps at any depth") {
    val table = createAs(Data.Nested)(Data.SmallGroups: _*)
    for (rows <- Seq(3, 4096))
      withConf("spark.icekeel.scan.batchRows" -> rows)(check(s"SELECT * FROM $table"))
    check(s"SELECT id % 3, max(s), min(l), sort_array(collect_list(s.c)) FROM $table GROUP BY 1")
    check(s"SELECT id, e.b, k, v FROM $table LATERAL VIEW explode(l) AS e LATERAL VIEW explode(m) AS k, v")
    check(s"SELECT id, s.b FROM $table WHERE s.a BETWEEN 100 AND 120 OR s.c.x IS NULL")
    withConf("spark.sql.codegen.wholeStage" -> false, "spark.sql.codegen.factoryMode" -> "NO_CODEGEN")(
      check(s"SELECT * FROM $table"))
  }

  test("Spark's functions see the nulls inside nested columns") {
    val n = "if(id % 2 = 0, NULL, int(id))"
    val table = createAs(
      s"SELECT id, array(7, $n, 3) AS a, map(1, $n, 2, 5) AS m, named_struct('x', $n, 'y', 1) AS s, array(array($n), array(1)) AS aa, array(named_struct('k', 1, 'v', $n)) AS kv FROM range(4)")()
    spark.udf.register(
      "shown",
      (a: Seq[Integer], m: Map[Int, Integer], s: Row) => s"${a.mkString(",")} $m $s")
    val calls = Seq(
      "transform(a, x -> x + 1)",
      "filter(a, x -> x IS NULL)",
      "sort_array(a)",
      "array_sort(a)",
      "reverse(a)",
      "slice(a, 2, 2)",
      "array_distinct(a)",
      "array_union(a, a)",
      "array_except(a, array(0))",
      "array_intersect(a, array(0, NULL))",
      "array_remove(a, 0)",
      "array_compact(a)",
      "array_min(a)",
      "array_contains(a, 0)",
      "array_position(a, 0)",
      "array_append(a, 1)",
      "array_insert(a, 1, 1)",
      "arrays_zip(a, a)",
      "arrays_overlap(a, array(0))",
      "concat(a, a)",
      "flatten(aa)",
      "a < array(7, 0)",
      "a IN (array(7, 0, 3))",
      "map_concat(m, map(3, 3))",
      "map_entries(m)",
      "map_values(m)",
      "map_from_entries(kv)",
      "map_from_arrays(array(1, 2, 3), a)",
      "transform_values(m, (k, v) -> v)",
      "m[1]",
      "kv.v",
      "to_json(struct(a, m, s))",
      "to_csv(s)",
      "string(struct(a, m, s))",
      "cast(a AS array<string>)",
      "cast(m AS map<int, bigint>)",
      "hash(a, s, aa)",
      "s = named_struct('x', 0, 'y', 1)",
      "greatest(s, named_struct('x', -1,  'y', 1))"
    ) ++ Seq("to_xml(s)", "to_json(to_variant_object(struct(a, s, kv)))").filter(_ => isSpark4)
// One function that cannot be compiled would have Spark copy the row for all the others.
    val wrong = calls.filter(call =>
      nativeRows(sql(s"SELECT id, $call FROM $table")) != off(rowsOf(sql(s"SELECT id, $call FROM $table"))))
    assertEquals(wrong, Nil)
    // iceberg-java's arrays fail in a Scala function when they hold a null.
    assertEquals(
      nativeRows(sql(s"SELECT shown(a, m, s) FROM $table WHERE id = 0")),
      Seq("('7,null,3 Map(1 -> null, 2 -> 5) [null,1]')"))
    for (generator <- Seq("explode(a)", "posexplode(m)", "inline(kv)"))
      check(s"SELECT id, $generator FROM $table")
  }

  test("nested pruning fetches only the leaves that are asked for") {
    val table = createAs(
      "SELECT named_struct('small', id % 2, 'large', sha2(string(id), 512)) AS s FROM range(0, 40000, 1, 1)")()
    def fetched(column: String): Long =
      watch(sql(s"SELECT sum(hash($column)) FROM $table").collect()).bytesRead
    check(s"SELECT sum(s.small) FROM $table")
    assert(fetched("s.small") * 10 < fetched("s.large"))
  }

  test("values follow field ids through renames, swaps, drops, additions and promotions at every level") {
    val table = createAs(Data.Nested)()
    for (at <- Seq("s.", "l.element.", "m.value."))
      alter(
        table,
        s"RENAME COLUMN ${at}a TO swapped",
        s"RENAME COLUMN ${at}b TO a",
        s"RENAME COLUMN ${at}swapped TO b",
        s"ALTER COLUMN ${at}a FIRST",
        s"ALTER COLUMN ${at}b TYPE bigint"
      )
    alter(
      table,
      "RENAME COLUMN s TO swapped",
      "RENAME COLUMN id TO s",
      "RENAME COLUMN swapped TO id",
      "ALTER COLUMN m FIRST",
      "ALTER COLUMN id.c.x TYPE double",
      "ALTER COLUMN id.c.y TYPE decimal(38, 2)"
    )
    assertMentions(
      check(s"SELECT id.a, id.b, l, m FROM $table WHERE s = 1").head,
      "('1', 1, [(0, 0)], {'p': (1, 1)})")
    check(s"SELECT * FROM $table")
    for (at <- Seq("", "id.", "l.element.", "m.value."); name = at + (if (at.isEmpty) "deep" else "a"))
      alter(table, s"DROP COLUMN $name", s"ADD COLUMN $name int")
    assertEquals(
      check(s"SELECT deep, id.a, l, m FROM $table WHERE s = 1"),
      Seq("(null, null, [(0, null)], {'p': (1, null)})"))
    check(s"SELECT * FROM $table")
  }

  test("a null struct stays null when its first field is a partition column, where Java fills it in") {
    val table =
      createAs("SELECT if(id = 0, NULL, named_struct('p', id)) AS s FROM range(2)", "PARTITIONED BY (s.p)")()
    assertEquals(nativeRows(spark.table(table)), Seq("((1))", "(null)"))
  }

  test("a struct whose stored fields were all dropped is still null only where it was") {
    val table = createAs(
      "SELECT id, if(id = 0, NULL, named_struct('old', array(id))) AS s, array_repeat(named_struct('old', 1), int(id)) AS l FROM range(3)")()
    alter(
      table,
      "ADD COLUMN s.fresh int",
      "DROP COLUMN s.old",
      "ADD COLUMN l.element.fresh int",
      "DROP COLUMN l.element.old")
    assertEquals(
      nativeRows(spark.table(table)),
      Seq("(0, null, [])", "(1, (null), [(null)])", "(2, (null), [(null), (null)])"))
  }

  test("initial defaults, at the top and nested") {
    val table = createAs(
      "SELECT id, if(id = 0, NULL, named_struct('a', 1)) AS s, array(named_struct('a', id)) AS l FROM range(3)")(
      "format-version" -> latestFormat)
    val defaults = Seq[(Type, Literal[_])](
      Types.BooleanType.get -> Literal.of(true),
      Types.IntegerType.get -> Literal.of(7),
      Types.DoubleType.get -> Literal.of(-0.5),
      Types.DecimalType.of(30, 2) -> Literal.of(new BigDecimal("12.34")),
      Types.DateType.get -> Literal.of("1969-12-31"),
      Types.TimestampType.withZone -> Literal.of("2020-01-01T00:00:00+00:00"),
      Types.StringType.get -> Literal.of("a default of some length"),
      Types.BinaryType.get -> Literal.of(ByteBuffer.wrap(Array[Byte](1, -1)))
    )
    val update = iceberg(table).updateSchema
    for (((ty, value), n) <- defaults.zipWithIndex; parent <- Seq(null, "s", "l"))
      Data.addWithDefault(update, parent, s"c$n", ty, value)
    Data
      .addWithDefault(update, null, "needed", Types.LongType.get, Literal.of(9L), isRequired = true)
      .commit()
    val values = "true, 7, -0.5, 12.34, 1969-12-31, 2020-01-01T00:00:00Z, 'a default of some length', 0x01ff"
    assertEquals(
      check(s"SELECT * FROM $table").take(2),
      Seq(s"(0, null, [(0, $values)], $values, 9)", s"(1, (1, $values), [(1, $values)], $values, 9)"))
    assertEquals(nativeRows(sql(s"SELECT id FROM $table WHERE c1 = 7 AND s.c1 = 7")), Seq("(1)", "(2)"))
  }

  test("partition specs that change") {
    val table = createAs(
      "SELECT int(id) AS id, string(id % 2) AS p, named_struct('q', id % 3) AS s FROM range(12)",
      "PARTITIONED BY (p, s.q)")()
    for (change <- Seq(
        "ADD PARTITION FIELD id",
        "ALTER COLUMN id TYPE bigint",
        "DROP PARTITION FIELD p",
        "REPLACE PARTITION FIELD id WITH bucket(3, id)")) {
      alter(table, change)
      byJava(s"INSERT INTO $table VALUES (50, NULL, named_struct('q', 9))")
      check(s"SELECT *, _spec_id FROM $table")
    }
    check(s"SELECT *, _partition FROM $table WHERE p = '1' OR id = 50")
  }

  test("uuid, fixed and unknown") {
    needsIceberg(11)
    val table = create("id int")("format-version" -> latestFormat)
    iceberg(table).updateSchema
      .addColumn("u", Types.UUIDType.get)
      .addColumn("f", Types.FixedType.ofLength(3))
      .addColumn("l", Types.ListType.ofOptional(1, Types.UUIDType.get))
      .commit()
    val uuid = UUID.fromString("f79c3e09-677c-4bbd-a479-3f349cb785e7")
    val rows = Seq(
      Seq[Any](1, uuid, Array[Byte](0, -1, 2), java.util.Arrays.asList(uuid, null)),
      Seq[Any](2, null, null, null))
    iceberg(table).newAppend.appendFile(Data.dataFile(iceberg(table), rows)).commit()
    iceberg(table).updateSchema.addColumn("n", Types.fromPrimitiveString("unknown")).commit()
    assertEquals(
      check(s"SELECT * FROM $table"),
      Seq(s"(1, '$uuid', 0x00ff02, ['$uuid', null], null)", "(2, null, null, null, null)"))
    assertEquals(check(s"SELECT id, u, f FROM $table WHERE f = X'00FF02'").size, 1)
  }

  private val Documents = Seq(
    """{"a": 1, "b": "short", "c": {"d": [1, 2, null], "e": 1.25}, "t": true}""",
    s"""{"a": 70000, "b": "${"long" * 30}", "c": {"d": [], "extra": {"x": 1}}, "z": 1e10, "t": false}""",
    """{"a": "not a number", "c": null, "big": 123456789012345678901234.5}""",
    s"""{"a": 5000000000, "c": {"d": [${(1 to 300).mkString(", ")}]}}""",
    "{}",
    "[1, {}]",
    "null",
    "\"text\""
  )

  private def variants(documents: Seq[String]): String = {
    val rows = documents.map(json => s"('$json')").mkString(", ")
    s"SELECT /*+ COALESCE(1) */ j, parse_json(j) AS v, named_struct('inner', parse_json(j)) AS s FROM VALUES $rows, (NULL) AS t(j)"
  }

  private def isShredded(table: String): Boolean =
    Data.schemaOf(dataFiles(table).head.location).contains("typed_value")

  for (shredded <- Seq(false, true))
    test(s"variants that Iceberg wrote ${if (shredded) "shredded" else "whole"}") {
      needsSpark("4.0")
      val documents = if (shredded) Documents.take(2) else Documents
      val table =
        createAs(variants(documents))(
          "format-version" -> latestFormat,
          "write.parquet.shred-variants" -> shredded)
      assertEquals(isShredded(table), shredded)
      assertEquals(check(s"SELECT * FROM $table").size, documents.size + 1)
      check(
        s"SELECT try_variant_get(v, '$$.c.d[1]', 'int'), try_variant_get(s.inner, '$$.b', 'string'), s IS NULL FROM $table")
    }

  test("variants that Spark shredded, in part or not at all") {
    needsSpark("4.0")
    val typed = Seq(
      "1Y",
      "300S",
      "70000",
      "5000000000L",
      "1.5F",
      "1e9",
      "1.25BD",
      "1234567890.25BD",
      "12345678901234567890.25BD",
      "X'00FF'",
      "DATE '1969-01-01'",
      "TIMESTAMP '2020-01-01'",
      "TIMESTAMP_NTZ '2020-01-01'"
    ).zipWithIndex.map { case (value, n) => s"'f$n', $value" }
    val struct = s"named_struct(${typed.mkString(", ")})"
    val query = s"SELECT v FROM (${variants(Documents)}) UNION ALL SELECT to_variant_object($struct)"
    val fields = sql(s"SELECT s.* FROM (SELECT $struct AS s)").schema.toDDL.replace(" NOT NULL", "")
    val folder = s"${Env.hdfs.uri}/${unique("shredded")}"
    withConf(
      "spark.sql.variant.writeShredding.enabled" -> true,
      "spark.sql.variant.forceShreddingSchemaForTest" -> s"a int, b string, c struct<d: array<int>>, t boolean, $fields"
    )(sql(query).coalesce(1).write.parquet(folder))
    val table = create("v variant")("format-version" -> latestFormat)
    Data.mapNames(iceberg(table))
    Data.register(iceberg(table), spark.read.parquet(folder).inputFiles.head, Documents.size + 2L)
    assert(isShredded(table))
    val shown = "SELECT to_json(v), schema_of_variant(v), try_variant_get(v, '$.c.extra.x', 'int') FROM"
    assertEquals(nativeRows(sql(s"$shown $table")), rowsOf(sql(s"$shown ($query)")))
  }

  test("geometry and geography") {
    needsSpark("4.1")
    needsIceberg(12)
    val point = "X'0101000000000000000000F03F0000000000000040'"
    val table =
      create("id int, shape geometry(4326), place geography(4326), s struct<shape: geometry(3857)>")(
        "format-version" -> latestFormat)
    byJava(s"""INSERT INTO $table VALUES (1, st_setsrid(st_geomfromwkb($point), 4326), st_geogfromwkb($point),
              |named_struct('shape', st_setsrid(st_geomfromwkb($point), 3857))), (2, NULL, NULL, NULL)""".stripMargin)
    assertMentions(check(s"SELECT * FROM $table").head, "4326 0x0101", "3857 0x0101")
    check(s"SELECT st_srid(s.shape), st_asbinary(place), s FROM $table")
  }
}
