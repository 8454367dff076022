package io.icekeel.verify

import scala.util.Try

import io.icekeel.iceberg.JavaParquet
import io.icekeel.merge.Partials
import io.icekeel.pipeline.AggregateStage
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.AttributeReference
import org.apache.spark.sql.catalyst.expressions.aggregate.{Max, Sum}
import org.apache.spark.sql.types.LongType

/** The differences that no file can inject, since they arise after the rows are read or written. */
class ChecksSuite extends munit.FunSuite {
  private val (key, value) = (AttributeReference("k", LongType)(), AttributeReference("v", LongType)())

  private def difference(partials: Seq[Long]*): Option[String] = {
    val functions = Seq(Sum(value), Max(value))
    val output = key +: functions.flatMap(_.inputAggBufferAttributes)
    val stage = AggregateStage.of(Seq(key, value), Seq(key), functions, output, overflowIsFinal = Some(true))
    val pairs = new GroupPairs(stage.fold(fail(_), identity), Seq(key, value))
    partials.foreach(partial => pairs.addPartial(InternalRow.fromSeq(partial)))
    Seq((1L, 10L), (2L, 5L), (1L, 20L)).foreach { case (k, v) => pairs.addRow(InternalRow(k, v)) }
    pairs.difference.map(_.replaceAll("#\\d+L", ""))
  }

  test("groups are compared with Spark's, in whatever parts they were given") {
    assertEquals(difference(Seq(1, 30, 20), Seq(2, 5, 5)), None)
    assertEquals(difference(Seq(1, 10, 10), Seq(2, 5, 5), Seq(1, 20, 20)), None)
    assertEquals(difference(Seq(1, 30, 20), Seq(2, 5, 6)), Some("max(v) of group 1"))
    assertEquals(difference(Seq(1, 30, 20)), Some("Icekeel's aggregate lacks a group"))
    assertEquals(
      difference(Seq(1, 30, 20), Seq(2, 5, 5), Seq(3, 0, 0)),
      Some("only Icekeel's aggregate has its group 2"))
  }

  test("merged groups are compared with Spark's, and each must be given once") {
    def outcome(groups: (Long, Long)*): String = {
      val check = new MergeCheck(new Partials(Seq(key), Seq(Sum(value))))
      Seq((1L, 10L), (2L, 5L), (1L, 20L)).foreach { case (k, v) => check.addPartial(InternalRow(k, v)) }
      Try { groups.foreach { case (k, v) => check.verifyGroup(InternalRow(k, v)) }; check.finish() }
        .fold(_.getMessage.split(": ").last.replaceAll("#\\d+L", ""), _ => "same")
    }
    assertEquals(outcome((2, 5), (1, 30)), "same")
    assertEquals(outcome((2, 5), (1, 31)), "sum(v) of a group")
    assertEquals(outcome((2, 5), (2, 5)), "Icekeel gives a group twice")
    assertEquals(outcome((2, 5)), "Icekeel lacks a group")
    assertEquals(outcome((3, 5)), "only Icekeel has a group")
  }

  test("a metric that both writers record must be equal") {
    val java = JavaParquet.Metrics(9, Map("lower" -> 1, "upper" -> 7))
    assertEquals(FileCheck.difference(JavaParquet.Metrics(9, Map("lower" -> 1)), java), None)
    assertEquals(
      FileCheck.difference(JavaParquet.Metrics(9, Map("lower" -> 1, "upper" -> 6)), java),
      Some("upper"))
    assertEquals(FileCheck.difference(java.copy(rows = 8), java), Some("the record count"))
  }

  test("a sample is about its fraction of the tasks, and the same on every attempt") {
    def picked = (0 until 10000).filter(Sample(0.1, 42).includes)
    assert(picked.size > 900 && picked.size < 1100 && picked == picked)
  }
}
