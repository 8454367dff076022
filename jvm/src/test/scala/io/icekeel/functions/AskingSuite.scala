package io.icekeel.functions

import org.apache.spark.sql.functions.udf

/** Functions that are not native, in a pipeline that goes on around them. */
class AskingSuite extends OperatorChecks {
  private val Marks = Seq("IcekeelAskSpark", "IcekeelAggregate")

  test("Spark works out an unknown key, operand or filter, and the aggregate stays native") {
    val queries = Seq(
      s"SELECT initcap(few), sum(d9), max(reverse(many)), min(sqrt(d)) FROM $every WHERE i > 0 GROUP BY 1",
      s"SELECT bool, count(*), min(concat(initcap(few), id)) FROM $every WHERE soundex(few) != 'A000' AND i > 0 GROUP BY 1",
      s"SELECT translate(few, 'e', 'x'), bool, count(split(many, 'a')) FROM $every GROUP BY ROLLUP(1, 2)",
      s"SELECT few, sum(size(filter(array(id, l), n -> n > 9))) FILTER (WHERE exp(d) > 9) FROM $every GROUP BY 1"
    )
    for (query <- queries) {
      assert(native(query, Marks: _*).has("expression: "), query)
      verified(native(query, Marks: _*))
      assert(netUsesOf(query, 1) > 0)
    }
  }

  test("Spark is asked once for a batch's equal operands, but a user's function sees every row") {
    val asked = rowsLeftToSpark(
      native(s"SELECT count(*) FROM $log WHERE concat(initcap(name), id) LIKE 'Name-1%'", Marks: _*))
    assert(asked > 0 && asked < Rows / 10, asked)

    val calls = spark.sparkContext.longAccumulator
    spark.udf.register("counted", udf { (k: Int) => calls.add(1); k % 3 })
    spark.udf.register("seven", udf(() => 7))
    native(s"SELECT counted(k), max(name), min(seven()) FROM $log GROUP BY 1", Marks: _*)
    assertEquals(calls.sum, 2L * Rows)
    assert(
      same(s"SELECT sum(counted(k)) FROM $log")._2.has("aggregate: Spark aggregates short numbers faster"))
  }

  test("answers that are larger than one buffer come in parts") {
    native(s"SELECT k, sum(hash(repeat(name, 5000))) FROM $log WHERE id < 3000 GROUP BY k", Marks: _*)
    native(s"SELECT repeat(name, 5000), count(*) FROM $log WHERE id < 3000 GROUP BY 1", Marks: _*)
  }

  test("an unknown function sees only the rows that it would in Spark") {
    val failing = "assert_true(id != 5) IS NULL"
    val guarded = Seq(
      s"SELECT name, count(*) FROM $log WHERE nullif(id, 5) > 0 AND $failing GROUP BY name",
      s"SELECT name, count(*) FROM $log WHERE initcap(nullif(name, 'name-10')) != '' AND $failing GROUP BY name",
      s"SELECT name, sum(if(id = 5, 0, int($failing))), count(*) FILTER (WHERE id != 5 AND $failing) FROM $log GROUP BY name"
    )
    for (query <- guarded) native(query, Marks: _*)
    assert(same(s"SELECT name, count(*) FROM $log WHERE $failing GROUP BY name")._1.isLeft)
    val random = same(s"SELECT floor(rand(1)), max(name) FROM $log GROUP BY 1")._2
    assert(!random.has("IcekeelAskSpark"), random.text)
  }

  test("scans that ask for different functions are not taken for one another") {
    def side(function: String) = s"SELECT $function(name) AS name, count(*) FROM $log GROUP BY 1"
    native(s"${side("initcap")} UNION ALL ${side("reverse")}", Marks: _*)
  }

  test("a write takes the other columns as batches") {
    val query = s"SELECT *, initcap(few) AS title, split(many, 'a') AS parts FROM $every WHERE i > 0"
    val table = createAs(s"$query LIMIT 0", catalog = "disk")()
    val tab = verified(writeNatively(s"INSERT INTO $table $query"))
    assert(tab.has("IcekeelAskSpark") && tab.has("IcekeelBatchHandoff"), tab.text)
    assertEquals(off(rowsOf(spark.table(table))), off(rowsOf(sql(query))))
  }
}
