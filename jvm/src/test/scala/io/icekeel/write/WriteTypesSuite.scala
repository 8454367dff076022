package io.icekeel.write

import io.icekeel.support.{Data, Env, Jobs, TwinSuite}
import org.apache.iceberg.HasTableOperations
import org.apache.iceberg.types.Types
import org.apache.spark.sql.DataFrame

class WriteTypesSuite extends TwinSuite {
  private def assertSameSchemas(ours: String, java: String): Unit = {
    val Seq(schema, javaSchema) =
      Seq(ours, java).map(table => Data.schemaOf(dataFiles(table).head.location)): @unchecked
    assertEquals(schema, javaSchema)
  }

  /** From rows, and then from a native scan's batches. */
  private def compareBothInputs(twins: Twins, rows: String): Unit = {
    twins.both(table => s"INSERT INTO $table $rows")
    assertSameSchemas(twins.ours, twins.java)
    // From the same table, since row groups decide which task gets a row.
    assert(twins.both(table => s"INSERT INTO $table SELECT * FROM ${twins.java}").has("IcekeelBatchHandoff"))
  }

  test("structs, lists and maps at any depth") {
    for (properties <- Seq(Nil, Data.SmallGroups, Seq("write.parquet.page-size-bytes" -> 64))) {
      val twins = new Twins(createAs(s"SELECT * FROM (${Data.Nested}) WHERE false")(properties: _*))
      compareBothInputs(twins, Data.Nested)
      if (properties.isEmpty) assertNoLarger(twins.ours, twins.java)
    }
  }

  test("every primitive type inside a struct, a list and a map") {
    val columns = sql(Data.primitives(0)).columns.toSeq
    val lists = columns.map(column => s"array($column, NULL, $column) AS l_$column")
    compare(s"SELECT if(id % 9 = 0, NULL, struct(*)) AS s, map(id, struct(*)) AS m, ${lists.mkString(
        ", ")} FROM (${Data.primitives(600)})")()
  }

  test("page indexes of nested columns lose no row") {
    val table = createNatively(Data.Nested)("write.parquet.page-row-limit" -> 7)
    for (filter <- Seq("id = 1234", "s.a BETWEEN 500 AND 530", "s.b IS NULL AND id > 1900"))
      assertEquals(
        rowsOf(spark.read.parquet(dataFiles(table).head.location).where(filter).drop("deep")),
        rowsOf(sql(Data.Nested).where(filter).drop("deep")))
  }

  test("required fields, and a null in one") {
    val twins = new Twins(
      create(
        "s struct<a: int NOT NULL, b: struct<c: string NOT NULL>>, n struct<d: double NOT NULL> NOT NULL")())
    twins.both(table =>
      s"INSERT INTO $table SELECT if(id = 0, NULL, named_struct('a', int(id), 'b', if(id = 1, NULL, named_struct('c', 'x')))), named_struct('d', 1D) FROM range(0, 3, 1, 1)")
    val insert =
      s"INSERT INTO ${twins.ours} VALUES (named_struct('a', NULL, 'b', NULL), named_struct('d', 1D))"
    assertMentions(
      failureOf(sql(insert)).mkString,
      if (isSpark4) "NOT_NULL_ASSERT_VIOLATION" else "non-nullable field")
  }

  test("bytes and shorts, and strings that are not UTF-8") {
    val twins = new Twins(
      create("b int, l array<int>, s string", "PARTITIONED BY (bucket(3, s), truncate(1, s))")(
        "write.spark.accept-any-schema" -> true))
    twins.both(table =>
      s"INSERT INTO $table SELECT -1Y AS b, array(-2S, NULL) AS l, string(unhex(h)) AS s FROM VALUES ('FF'), ('FE'), ('EFBFBD'), ('61C3') AS t(h)")
    twins.both(table =>
      s"CALL lake.system.rewrite_data_files(table => '$table', options => map('rewrite-all', 'true'))")
    assertEquals(
      check(s"SELECT hex(s) FROM ${twins.ours}"),
      Seq("('61C3')", "('EFBFBD')", "('FE')", "('FF')"))
  }

  test("uuid, fixed and unknown") {
    val twins = new Twins({
      val table = create("id int, before void, s struct<n: void, a: int>")(
        "format-version" -> latestFormat,
        "write.distribution-mode" -> "none")
      iceberg(table).updateSchema
        .addColumn("u", Types.UUIDType.get)
        .addColumn("f", Types.FixedType.ofLength(3))
        .addColumn("l", Types.ListType.ofOptional(1, Types.UUIDType.get))
        .commit()
      table
    })
    val uuid = "regexp_replace(md5(string(id)), '(.{8})(.{4})(.{4})(.{4})', '$1-$2-$3-$4-')"
    val rows = s"SELECT int(id), NULL, named_struct('n', NULL, 'a', 1), if(id = 3, NULL, $uuid), " +
      "if(id = 4, NULL, unhex(left(md5(string(id)), 6))), array('A-b-3-4-5', NULL) FROM range(0, 50, 1, 1)"
    compareBothInputs(twins, rows)
    twins.alter("ADD PARTITION FIELD bucket(3, u)")
    twins.alter("ADD PARTITION FIELD bucket(2, f)")
    twins.both(table => s"INSERT INTO $table $rows")
    for ((values, cause) <- Seq(
        "NULL, NULL, array('1-2')" -> "\"1-2\" is not a UUID",
        "NULL, X'01', NULL" -> "1 bytes is not fixed(3)"))
      assertMentions(
        failureOf(sql(s"INSERT INTO ${twins.ours} VALUES (1, NULL, NULL, $values)")).last.getMessage,
        cause)
  }

  test("variants") {
    needsSpark("4.0")
    val documents =
      Seq("""{"b": [1, 2.5, null], "a": "a string of some length"}""", "null", "7", "{}").map(json =>
        s"('$json')")
    val rows = "SELECT /*+ COALESCE(1) */ v, named_struct('v', v), array(v, NULL), map(1, v) " +
      s"FROM (SELECT parse_json(j) AS v FROM VALUES ${documents.mkString(", ")}, (NULL) AS t(j))"
    compareBothInputs(
      new Twins(
        create("v variant, s struct<v: variant>, l array<variant>, m map<int, variant>")(
          "format-version" -> latestFormat)),
      rows)
  }

  test("geometry and geography") {
    needsSpark("4.1")
    needsIceberg(12)
    val point = "if(id = 0, NULL, X'0101000000000000000000F03F0000000000000040')"
    compareBothInputs(
      new Twins(
        create("shape geometry(4326), place geography(4326), s struct<shape: geometry(3857)>")(
          "format-version" -> latestFormat)),
      s"SELECT st_setsrid(st_geomfromwkb(p), 4326), st_geogfromwkb(p), named_struct('shape', st_setsrid(st_geomfromwkb(p), 3857)) FROM (SELECT $point AS p FROM range(0, 3, 1, 1))"
    )
  }

  test("PyIceberg and DuckDB read the same values") {
    assume(!isIcebergBefore(12), "the files do not depend on Iceberg's release")
    // Neither takes Iceberg's timestamps before the year 1, or a map whose key is a struct.
    val query = sql(Data.primitives(2000)).drop("ts", "l").join(sql(Data.Nested).drop("deep"), "id")
    query.createOrReplaceTempView("for_others")
    val (rows, layout) =
      ("SELECT *, timestamp_micros(id) AS ts FROM for_others", "PARTITIONED BY (bool, bucket(2, id))")
    val properties = Data.SmallGroups ++
      Seq(
        "write.parquet.bloom-filter-enabled.column.id" -> true,
        "write.parquet.bloom-filter-max-bytes" -> 256)
    val table = createNatively(rows, layout, "disk")(properties: _*)
    val (ours, java) = (readByOthers(table), readByOthers(createAs(rows, layout, "disk")(properties: _*)))
    assertEquals(rowsOf(ours("duckdb")), check(s"SELECT * FROM $table"))
    // PyIceberg returns a null list or map of structs as an empty one, whoever wrote it.
    assertEquals(rowsOf(ours("pyiceberg")), rowsOf(java("pyiceberg")))
    assertEquals(rowsOf(ours("pyiceberg").drop("l", "m")), rowsOf(spark.table(table).drop("l", "m")))
  }

  private def readByOthers(table: String): String => DataFrame = {
    val output = Env.scratch()
    val metadata = iceberg(table).asInstanceOf[HasTableOperations].operations.current.metadataFileLocation
    Jobs.python(Jobs.script("read_with_others.py"), metadata, output)
    reader => spark.read.parquet(s"file:$output/$reader.parquet")
  }
}
