package io.icekeel.pipeline

import scala.util.Try

import io.icekeel.storage.Recent
import org.apache.spark.sql.catalyst.expressions.{BoundReference, UnsafeProjection}
import org.apache.spark.sql.catalyst.expressions.codegen._
import org.apache.spark.sql.types.DataType

/**
 * Makes projections that only copy columns. Spark generates the source anew for each projection, which is a
 * tenth of a short task's work, so the executor keeps the class of each list of types.
 */
object UnsafeCopies {
  private type Factory = () => UnsafeProjection

  private val factories: Recent[(Seq[DataType], Int), Factory] = new Recent

  /** Of the columns from the place `first` on. Each call gives a projection with a buffer of its own. */
  def of(types: Seq[DataType], first: Int = 0): UnsafeProjection = {
    def columns = types.zipWithIndex.map { case (ty, place) =>
      BoundReference(first + place, ty, nullable = true)
    }
    // Spark interprets what does not compile.
    def factory: Factory = Try(compile(columns)).getOrElse(() => UnsafeProjection.create(columns))
    factories.getOrPut((types, first), Long.MaxValue)(factory)()
  }

  private def compile(columns: Seq[BoundReference]): Factory = {
    val context = new CodegenContext
    val copy = GenerateUnsafeProjection.createCode(context, columns)
    val source =
      s"""public Object generate(Object[] references) { return new Copier(references); }
         |class Copier extends ${classOf[UnsafeProjection].getName} {
         |  final Object[] references;
         |  ${context.declareMutableStates()}
         |  Copier(Object[] given) { references = given; ${context.initMutableStates()} }
         |  public UnsafeRow apply(InternalRow ${context.INPUT_ROW}) { ${copy.code}
         |    return ${copy.value}; }
         |  public Object apply(Object row) { return apply((InternalRow) row); }
         |  ${context.declareAddedFunctions()}
         |}""".stripMargin
    val compiled = CodeGenerator.compile(new CodeAndComment(source, context.getPlaceHolderToComments()))._1
    val references = context.references.toArray
    () => compiled.generate(references).asInstanceOf[UnsafeProjection]
  }
}
