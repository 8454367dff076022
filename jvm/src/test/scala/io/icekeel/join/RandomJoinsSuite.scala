package io.icekeel.join

import scala.util.Random

import io.icekeel.memory.MemorySettings

/** Random joins of two to four tables, under random settings. */
class RandomJoinsSuite extends JoinChecks {

  /** A stage that AQE has given up can still be refused memory after its statement has ended. */
  override def mayUseNet: Boolean = true

  private lazy val skewed: String =
    createAs(s"SELECT id, if(v > 0, 20, k) AS k, v, s FROM $facts WHERE id < 600", catalog = "disk")()

  /** Every relation has the columns id, k, v and s. */
  private final class Queries(random: Random) {
    def pick[T](choices: T*): T = choices(random.nextInt(choices.size))

    private def table: String = pick(facts, facts, names, names, skewed, "twice")

    private def wrapped(rows: String): String = pick(
      rows,
      rows,
      s"(SELECT * FROM $rows WHERE v = ${random.nextInt(5)})",
      s"(SELECT * FROM $rows WHERE id % 100 < ${pick(0, 1, 9, 30, 60)})",
      s"(SELECT min(id) AS id, k, int(count(*) % 5) AS v, max(s) AS s FROM $rows GROUP BY k)",
      s"(SELECT id, k, int(count(*) OVER (PARTITION BY k) % 5) AS v, s FROM $rows)",
      s"(SELECT * FROM $rows ORDER BY id, k, v, s LIMIT ${pick(1, 50, 900)})",
      s"(SELECT * FROM $rows WHERE k > 20 UNION ALL SELECT * FROM $names)"
    )

    /** Later joins match by id, so that the rows do not multiply. */
    private def join(left: String, right: String, isFirst: Boolean): String = {
      val kind = pick("INNER", "INNER", "LEFT", "RIGHT", "FULL", "LEFT SEMI", "LEFT ANTI")
      val ids = Seq("a.id = b.id", "a.k = b.id", "a.id = b.id AND a.k <=> b.k")
      val keys = pick(
        ids ++ Seq("a.k = b.k AND a.s = b.s AND a.v = b.v", "a.k <=> b.k AND a.id % 50 = b.id % 50").filter(
          _ => isFirst): _*)
      val other = if (kind.startsWith("LEFT ")) "a" else "b"
      val hint = pick("", "", "/*+ SHUFFLE_HASH(a) */", "/*+ MERGE(a) */")
      s"""(SELECT $hint ${pick("a", other)}.id, ${pick("a", other)}.k, $other.v, a.s
         |FROM $left a $kind JOIN $right b ON $keys${pick(
          "",
          "",
          " AND a.v <= b.v",
          " AND (a.s < b.s OR b.v = 1)")})""".stripMargin
    }

    def next(): String = {
      val rows = (0 to random.nextInt(3)).foldLeft(wrapped(table)) { (joined, place) =>
        val sides = random.shuffle(Seq(joined, wrapped(table)))
        wrapped(join(sides.head, sides.last, isFirst = place == 0))
      }
      s"WITH twice AS (SELECT max(id) AS id, k, v, min(s) AS s FROM $facts GROUP BY k, v) SELECT * FROM $rows"
    }
  }

  for (seed <- seeds) test(s"random joins give Spark's rows, seed $seed") {
    val queries = new Queries(new Random(seed.toLong * 7919))
    val tabs = Seq.fill(4) {
      val settings = Seq[(String, Any)](
        "spark.sql.adaptive.enabled" -> queries.pick(true, true, false),
        "spark.sql.autoBroadcastJoinThreshold" -> queries.pick(-1, 10000, 10 << 20),
        "spark.sql.adaptive.autoBroadcastJoinThreshold" -> queries.pick(-1, 10000),
        "spark.sql.shuffle.partitions" -> queries.pick(1, 2, 5),
        "spark.icekeel.scan.batchRows" -> queries.pick(50, 4096),
        "spark.icekeel.memory.limit" -> queries.pick("16m", "200m"),
        "spark.icekeel.verify.fraction" -> queries.pick(0, 0, 1),
        MemorySettings.RefusesOneIn -> queries.pick(0, 0, 10, 100)
      )
      val query = queries.next()
      withConf(settings: _*) {
        val (rows, tab) = inNet(rowsOf(sql(query)))
        assertEquals(rows, off(rowsOf(sql(query))), s"$query with $settings\n${tab.text}")
        assertEquals(tab.fallbacks, Nil)
        tab
      }
    }
    assert(tabs.exists(_.has("IcekeelJoin")), tabs.map(_.text).mkString("\n\n"))
  }
}
