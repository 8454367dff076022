package io.icekeel.tools

import scala.util.{Random, Try}

import io.icekeel.support.RandomTable
import org.apache.spark.sql.types._

/** Random tables that Spark builds, read with no JVM. Each test is named for its seed. */
class RandomTablesSuite extends NoJvmChecks {
  for (seed <- seeds) test(s"seed $seed")(new Scenario(new Random(seed * 15485863L)).run())

  private final class Scenario(random: Random)
      extends RandomTable(this, random, mostRows = 60, Seq("c", "日期", "città", "a b-", "Upper")) {
    import data.pick

    private var partitionNames = List.empty[String]

    private def transforms(path: String, ty: DataType): Seq[String] = ty match {
      case BooleanType => Seq(path)
      case FloatType | DoubleType => Nil
      case DateType => Seq(path, s"years($path)", s"months($path)", s"days($path)", s"bucket(3, $path)")
      case TimestampType | TimestampNTZType =>
        Seq("years", "months", "days", "hours").map(unit => s"$unit($path)")
      case _ => Seq(path, s"bucket(3, $path)", s"truncate(2, $path)")
    }

    override def partition(): Unit =
      if (partitionNames.size > 1 || partitionNames.nonEmpty && random.nextInt(4) == 0) {
        execute(s"ALTER TABLE $table DROP PARTITION FIELD ${partitionNames.last}")
        partitionNames = partitionNames.init
      } else {
        val choices = comparable.filterNot(column => pinned(column._1) || column._1.contains('.')).flatMap {
          case (path, ty) => transforms(path, ty).map((path, _))
        }
        for ((path, transform) <- random.shuffle(choices).headOption) {
          pinned += path
          partitionNames ::= quoted("p " + data.name())
          execute(s"ALTER TABLE $table ADD PARTITION FIELD $transform AS ${partitionNames.head}")
        }
      }

    private def upgrade(): Unit = if (version < latestFormat) {
      version += 1 + random.nextInt(latestFormat - version)
      execute(
        s"ALTER TABLE $table SET TBLPROPERTIES ('format-version'='$version', 'write.delete.mode'='merge-on-read')")
    }

    /** DataFusion has no suffixes for numbers, and its timestamp literals reach only the year 2262. */
    private def translated(condition: String): String = condition
      .replaceAll("(?<=\\d)(L|BD)\\b", "")
      .replaceAll("TIMESTAMP(_NTZ)? '", "'")
      .replace("<=>", "IS NOT DISTINCT FROM")

    /** Some filters by both programs, and then the same snapshot after a further change. */
    private def check(): Unit = {
      val snapshot = iceberg(table).currentSnapshot.snapshotId
      val conditions = "true" +: Seq.fill(3)(filter(pick(0, 0, 2)))
      history ++= conditions
      // Java fails on some filters of its own.
      val answered = conditions.filter(condition =>
        Try(off(sql(s"SELECT * FROM $table WHERE $condition").collect())).isSuccess)
      assert(answered.contains("true"))
      val reads =
        answered.map(condition => "read(" + at(table) + ", filter=\"" + translated(condition) + "\")")
      for ((condition, file) <- answered.zip(byPython(reads))) {
        def expected = sql(s"SELECT * FROM $table WHERE $condition")
        assertHolds(file, expected, condition)
        assertHolds(byCli(s"SELECT * FROM ${at(table)} WHERE ${translated(condition)}"), expected, condition)
      }
      change()
      agreeOn(table, s"SELECT count(*) AS n, max(id) AS last FROM %s VERSION AS OF $snapshot")
    }

    def run(): Unit = explained {
      insert()
      for (_ <- 1 to 2) {
        partition()
        insert()
        for (_ <- 1 to 4) change()
        upgrade()
        partition()
        for (_ <- 1 to 2) change()
        insert()
        check()
      }
    }
  }
}
