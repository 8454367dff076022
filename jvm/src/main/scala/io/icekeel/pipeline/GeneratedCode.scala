package io.icekeel.pipeline

import scala.util.Try

import io.icekeel.spark.{Packed, SparkInternals}
import org.apache.spark.TaskContext
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, UnsafeRow}
import org.apache.spark.sql.catalyst.expressions.codegen.{CodeAndComment, CodeGenerator, CodegenFallback}
import org.apache.spark.sql.execution._
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.vectorized.ColumnarBatch

/**
 * Spark's whole-stage code for some stages, to run on a task's own batches. Only the driver can generate it.
 * It travels as bytes, which only a task that needs it unpacks and compiles.
 */
final class GeneratedCode private (
    packed: Packed[(CodeAndComment, Array[Any])],
    input: StructType,
    output: StructType)
    extends Serializable {

  /** The operators' metrics belong to no plan, so the task must not learn of them. */
  @transient private lazy val unpacked: (CodeAndComment, Array[Any]) =
    SparkInternals.outsideTask(() => packed.unpack(Thread.currentThread.getContextClassLoader))

  /** None if the code does not compile, where Spark too does without it. */
  def run(batches: Iterator[ColumnarBatch]): Option[Iterator[ColumnarBatch]] = {
    val (code, references) = unpacked
    Try(CodeGenerator.compile(code)._1).toOption.map { compiled =>
      val rows = compiled.generate(references).asInstanceOf[BufferedRowIterator]
      val rowsOf = new BatchRows(input)
      val source: Iterator[Any] = if (BatchRows.isNested(input)) batches.flatMap(rowsOf(_)) else batches
      rows.init(TaskContext.getPartitionId(), Array(source.asInstanceOf[Iterator[InternalRow]]))
      RowBatch.grouped(
        Iterator.continually(rows).takeWhile(_.hasNext).map(_.next().asInstanceOf[UnsafeRow]),
        output)
    }
  }
}

object GeneratedCode {

  /**
   * Puts `stages` over a task's batches. Call it while planning, since an exec takes the thread's session.
   * None if a function has no code to generate, as `get_json_object` has not in Spark 3.
   */
  def plan(stages: Seq[Stage]): Option[WholeStageCodegenExec] = {
    val input = stages.head.input
    val isNested = BatchRows.isNested(RunningPipeline.schemaOf(input))
    val source = InputAdapter(TaskInputExec(input, supportsColumnar = !isNested))
    val rows: SparkPlan = if (isNested) source else ColumnarToRowExec(source)
    val operators = stages.foldLeft(rows)((child, stage) => stage.asSparkPlan(child))
    Some(operators)
      .filterNot(_.exists(_.expressions.exists(_.exists(_.isInstanceOf[CodegenFallback]))))
      .map(WholeStageCodegenExec(_)(codegenStageId = 0))
  }

  def of(plan: WholeStageCodegenExec): GeneratedCode = SQLConf.withExistingConf(plan.conf) {
    // Generating changes the plan, which two copies of one scan share.
    val packed = plan.synchronized {
      val (context, code) = plan.doCodeGen()
      new Packed((code, context.references.toArray))
    }
    new GeneratedCode(packed, plan.collectLeaves().head.schema, plan.schema)
  }
}

/** Stands for what a task gives to one of Spark's operators. */
final case class TaskInputExec(output: Seq[Attribute], override val supportsColumnar: Boolean)
    extends LeafExecNode {
  override protected def doExecute(): RDD[InternalRow] =
    throw new UnsupportedOperationException("Only a task can give this its rows")
}
