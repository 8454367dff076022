package io.icekeel.spark

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.catalyst.plans.logical.ReplaceData
import org.apache.spark.sql.connector.write.DeltaWriter
import org.apache.spark.sql.execution.datasources.v2.ReplaceDataExec

/** Apart from [[SparkLine]], which must link on every line. */
object RowLevelShims {
  def reinsert(writer: DeltaWriter[InternalRow], metadata: InternalRow, row: InternalRow): Unit =
    writer.insert(row)

  def writtenColumns(statement: ReplaceData): Seq[Attribute] = statement.query.output

  def takingPlainRows(exec: ReplaceDataExec): Option[ReplaceDataExec] = Some(exec)
}
