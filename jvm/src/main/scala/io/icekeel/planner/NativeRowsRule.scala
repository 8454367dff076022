package io.icekeel.planner

import io.icekeel.read.NativeRowsExec
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.{CodegenSupport, ColumnarRule, ColumnarToRowExec, SparkPlan}

import org.apache.spark.sql.types._

/**
 * Generated code reads a native scan's columns where they lie. Anything else, such as a shuffle or a sink,
 * needs whole rows, which the library makes faster than Spark.
 */
object NativeRowsRule extends ColumnarRule {
  override def postColumnarTransitions: Rule[SparkPlan] = new Rule[SparkPlan] {
    override def apply(plan: SparkPlan): SparkPlan = replace(plan, isUnderCodegen = false)
  }

  private def replace(plan: SparkPlan, isUnderCodegen: Boolean): SparkPlan = plan match {
    case ColumnarToRowExec(NativeScanExec(scan, _)) if !isUnderCodegen && hasPlainLayout(scan.schema) =>
      val rows = NativeRowsExec(scan)
      rows.copyTagsFrom(plan)
      rows
    case _ => plan.mapChildren(replace(_, plan.isInstanceOf[CodegenSupport]))
  }

  /** Variants and shapes have layouts of their own. */
  private def hasPlainLayout(ty: DataType): Boolean = ty match {
    case struct: StructType => struct.forall(field => hasPlainLayout(field.dataType))
    case array: ArrayType => hasPlainLayout(array.elementType)
    case map: MapType => hasPlainLayout(map.keyType) && hasPlainLayout(map.valueType)
    case NullType | BooleanType | IntegerType | LongType | FloatType | DoubleType | DateType | TimestampType |
        TimestampNTZType | BinaryType | _: StringType | _: DecimalType =>
      true
    case _ => false
  }
}
