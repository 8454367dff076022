package io.icekeel.functions

import scala.collection.compat._
import scala.util.{Random, Try, Using}

import io.icekeel.jni.Library
import io.icekeel.pipeline.ProjectStage
import io.icekeel.support.PushdownChecks
import org.apache.spark.sql.Row
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.logical.Project

/**
 * Fills the forms of every registration at random. A batch with one doubtful row goes to Spark whole, which
 * would hide a wrong value beside it, so the library is also asked for each row alone. `ICEKEEL_DRAWS` asks
 * for more calls of each form.
 */
class FunctionsSuite extends PushdownChecks with AliasHelper {
  private val draws = sys.env.getOrElse("ICEKEEL_DRAWS", "3").toInt
  private val MostAttempts = 30

  private def operands(seed: Int, hasExtremes: Boolean = true) =
    new Operands(new Random(seed.toLong), hasExtremes, isSpark4)

  private lazy val samples = operands(1).rows(spark, 300)
  private lazy val sampleRows = samples.queryExecution.toRdd.map(_.copy()).collect().toSeq
  private lazy val unknownRows = spark.createDataFrame(spark.sparkContext.emptyRDD[Row], samples.schema)

  /**
   * As Spark's optimiser leaves it. None for a call that Spark refuses or settles, or that hits a limit of
   * ours.
   */
  private def translated(call: String): Option[ProjectStage] =
    Try(unknownRows.selectExpr(call).queryExecution.optimizedPlan).toOption.flatMap { plan =>
      val projections = plan.collect { case Project(columns, _) => getAliasMap(columns) }
      val whole = projections.foldLeft[Expression](plan.output.head)(replaceAlias(_, _))
      val input = plan.collectLeaves().head.output.filter(whole.references.contains)
      ProjectStage
        .of(input, Seq(Alias(whole, "value")()))
        .toOption
        .filter(stage => input.nonEmpty && stage.computed.nonEmpty)
    }

  /** Returns for how many rows the library gave a value that is not null. */
  private def compare(call: String, stage: ProjectStage): Int = Using.resource(new RowByRow(stage)) {
    evaluator =>
      val pack = UnsafeProjection.create(stage.input.map(column =>
        BoundReference(samples.schema.fieldIndex(column.name), column.dataType, nullable = true)))
      val answered = sampleRows
        .map(pack(_).copy())
        .flatMap(row => evaluator.natively(Seq(row)).map(ours => (row, ours.head)))
      for ((row, ours) <- answered) {
        def values = row.toSeq(stage.input.map(_.dataType)).mkString(" | ")
        val sparks = Try(evaluator.bySpark(row)).fold(_.toString, identity)
        if (ours != sparks)
          fail(s"$call in ${spark.conf.get("spark.sql.session.timeZone")} of $values is $sparks, not $ours")
      }
      if (answered.nonEmpty)
        assertEquals(evaluator.natively(answered.map(_._1)), Some(answered.map(_._2)), call)
      answered.count(_._2 != "null")
  }

  private def checkForm(form: String, calls: Int, isAnsi: Boolean): Unit = {
    assertEquals(Library(None).failure, None)
    val drawn = operands((form, isAnsi).hashCode)
    val values = Iterator.fill(calls * MostAttempts)(drawn.fill(form)).flatMap { call =>
      withConf("spark.sql.session.timeZone" -> drawn.zone(), "spark.sql.ansi.enabled" -> isAnsi)(
        translated(call).map(compare(call, _)).iterator)
    }
    assert(values.filter(_ > 0).take(calls).size == calls, s"$form gave too few native values")
  }

  override def beforeAll(): Unit = assert(sampleRows.nonEmpty)

  for ((family, registrations) <- Functions.families)
    test(s"each row has Spark's value or is left to Spark: $family") {
      val failures =
        for (form <- registrations.flatMap(_.forms); isAnsi <- Seq(false, true))
          yield Try(
            checkForm(
              form,
              if (form.matches(".*<(regex|number type)>.*")) 10 * draws else draws,
              isAnsi)).failed.toOption
      assertEquals(failures.flatten.map(_.getMessage), Nil)
    }

  private lazy val table = {
    operands(2, hasExtremes = false).rows(spark, 300).createOrReplaceTempView("operands")
    createAs("SELECT * FROM operands", catalog = "disk")("format-version" -> (if (isSpark4) 3 else 2))
  }

  private def inOneTask[T](body: => T): T = withConf(
    "spark.sql.adaptive.enabled" -> false,
    "spark.sql.shuffle.partitions" -> 1,
    "spark.sql.ansi.enabled" -> false,
    "spark.sql.session.timeZone" -> "Australia/Lord_Howe"
  )(body)

  test("every function is native in a scan, also around the rows that it leaves to Spark") {
    val drawn = operands(3)
    inOneTask(withConf("spark.icekeel.scan.batchRows" -> 4) {
      val calls = Functions.all
        .flatMap(_.forms)
        .map(form => Iterator.fill(MostAttempts)(drawn.fill(form)).find(translated(_).nonEmpty).get)
      for (some <- calls.grouped(12)) {
        val (outcome, tab) = same(s"SELECT DISTINCT id, ${some.mkString(", ")} FROM $table")
        assert(
          outcome.isRight && tab.has("IcekeelAggregate") && rowsLeftToSpark(tab) < 300,
          s"$some: $outcome\n${tab.text}")
      }
    })
  }

  test("every aggregate is native, with a FILTER clause and without, and passes verification") {
    val drawn = operands(4)
    inOneTask(withConf("spark.icekeel.scan.batchRows" -> 50, "spark.icekeel.verify.fraction" -> 1) {
      for (form <- Aggregates.all.flatMap(_.forms)) {
        val takesNulls = form.matches("(first|last)[^,]*")
        val calls = Seq("", "", if (takesNulls) "" else " FILTER (WHERE <test>)").map(clause =>
          drawn.fill(form + clause))
        val (outcome, tab) = same(s"SELECT id % 70, ${calls.mkString(", ")} FROM $table GROUP BY 1")
        assert(outcome.isRight && tab.has("IcekeelAggregate"), s"$calls: $outcome\n${tab.text}")
      }
    })
  }
}
