package io.icekeel.join

import scala.jdk.CollectionConverters._

import io.icekeel.functions.Expressions
import io.icekeel.functions.Expressions.allOf
import io.icekeel.pipeline.{NativeStage, RowTest}
import io.icekeel.proto
import io.icekeel.proto.Join.Kind
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeSet, Expression, UnsafeRow}
import org.apache.spark.sql.catalyst.optimizer.BuildLeft
import org.apache.spark.sql.catalyst.plans.{
  FullOuter,
  Inner,
  Cross,
  LeftAnti,
  LeftOuter,
  LeftSemi,
  RightOuter
}

/** What a join does with the rows of its sides. `native` lacks the number of its table. */
final class JoinWork private (
    val probe: JoinSide,
    val build: JoinSide,
    condition: Option[Expression],
    tested: Seq[Attribute],
    val output: Seq[Attribute],
    native: proto.Join)
    extends Serializable {

  /** Whether an empty build side leaves nothing, so that the probe side need not be read. */
  def needsBuildRows: Boolean =
    native.getKind == Kind.KIND_SEMI || native.getKind == Kind.KIND_PAIRS && !native.getKeepsLoneProbeRows

  def keepsLoneBuildRows: Boolean = native.getKeepsLoneBuildRows

  def probing(table: Long): NativeStage = new NativeStage {
    override def input: Seq[Attribute] = probe.columns
    override def output: Seq[Attribute] = JoinWork.this.output
    override def asked: Seq[Attribute] = tested
    override def answerer(): InternalRow => UnsafeRow = new RowTest(condition.toList, tested).answerer()

    override def operator: proto.Operator =
      proto.Operator.newBuilder.setJoin(native.toBuilder.setTable(table)).build
  }
}

object JoinWork {

  /** Or why the join stays with Spark. */
  def of(join: NativeJoinExec): Either[String, JoinWork] = for {
    kind <- kindOf(join)
    left <- JoinSide.of(join.left.output, join.leftKeys)
    right <- JoinSide.of(join.right.output, join.rightKeys)
    (build, probe) = join.buildFirst(left, right)
    tested = (probe.columns ++ build.columns).filter(AttributeSet(join.condition).contains)
    condition <- allOf(join.condition.toList.map(new Expressions(tested).value))
  } yield {
    val placeOf = (probe.columns ++ build.columns).map(_.exprId).zipWithIndex.toMap
    def places(columns: Seq[Attribute]) = columns.map(column => Int.box(placeOf(column.exprId))).asJava
    val (ofBuild, ofProbe) =
      if (join.buildSide == BuildLeft) (LeftOuter, RightOuter) else (RightOuter, LeftOuter)
    val native = proto.Join.newBuilder
      .setProbe(probe.native)
      .setKind(kind)
      .setKeepsLoneProbeRows(join.joinType == FullOuter || join.joinType == ofProbe)
      .setKeepsLoneBuildRows(join.joinType == FullOuter || join.joinType == ofBuild)
      .addAllTested(places(tested))
      .addAllColumns(places(join.output))
    condition.foreach(native.setCondition)
    new JoinWork(probe, build, join.condition, tested, join.output, native.build)
  }

  private def kindOf(join: NativeJoinExec): Either[String, Kind] = join.joinType match {
    case Inner | Cross | LeftOuter | RightOuter | FullOuter => Right(Kind.KIND_PAIRS)
    case LeftSemi => Right(Kind.KIND_SEMI)
    case LeftAnti if join.form == JoinForm.Broadcast(isNullAware = true) => Right(Kind.KIND_NULL_AWARE_ANTI)
    case LeftAnti => Right(Kind.KIND_ANTI)
    case _ => Left("only inner, outer, semi and anti joins are native")
  }
}
