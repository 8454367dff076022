package io.icekeel.dev

import org.apache.spark.sql.SparkSession

/** Runs each argument as a statement, and prints its plans and rows. It returns without stopping Spark. */
object RunSql {
  def main(statements: Array[String]): Unit = {
    val spark = SparkSession.builder().getOrCreate()
    for (statement <- statements) {
      val (rows, plans) = SqlTab.during(spark)(spark.sql(statement).collect())
      println(plans.text)
      println(s"bytes: direct=${plans.bytesDirect} bridge=${plans.bytesBridged}")
      rows.foreach(println)
    }
  }
}
