package io.icekeel.planner

import java.lang.reflect.{InvocationHandler, InvocationTargetException, Proxy}

import io.icekeel.iceberg.Iceberg
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.catalyst.expressions.AttributeReference
import org.apache.spark.sql.catalyst.plans.logical.AppendData
import org.apache.spark.sql.connector.catalog.{StagedTable, StagingTableCatalog, SupportsWrite}
import org.apache.spark.sql.connector.write.{V1Write, Write, WriteBuilder}
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation
import org.apache.spark.sql.sources.InsertableRelation
import org.apache.spark.sql.util.CaseInsensitiveStringMap

/**
 * Spark 3.4 makes the write of a CTAS as it runs, out of any planner's sight. It does hand a `V1Write` the
 * query, so through that the write becomes a nested execution, as it is from Spark 3.5 on.
 */
private object NestedWrite {
  def catalog(iceberg: StagingTableCatalog): StagingTableCatalog =
    forwarding[StagingTableCatalog](iceberg, classOf[StagingTableCatalog]) {
      case table: StagedTable with SupportsWrite =>
        forwarding[StagedTable](table, classOf[StagedTable], classOf[SupportsWrite]) {
          case builder: WriteBuilder =>
            new WriteBuilder {
              override def build(): Write = nested(table, builder.build())
            }
        }
    }

  private def nested(table: SupportsWrite, write: Write): Write =
    if (!Iceberg.owns(write)) write
    else
      new V1Write {
        override def toInsertableRelation: InsertableRelation = (rows: DataFrame, _: Boolean) => {
          val query = rows.queryExecution.analyzed
          val columns = query.output.map(column => AttributeReference(column.name, column.dataType)())
          val target = DataSourceV2Relation(table, columns, None, None, CaseInsensitiveStringMap.empty)
          // With its write given, it gets no cast, shuffle or sort that the statement would not have had.
          val append = AppendData(target, query, Map.empty, isByName = false, write = Some(write))
          rows.sparkSession.sessionState.executePlan(append).assertCommandExecuted()
        }
      }

  private def forwarding[T](target: AnyRef, kinds: Class[_]*)(change: PartialFunction[AnyRef, AnyRef]): T = {
    val handler: InvocationHandler = (_, method, arguments) =>
      try
        change.applyOrElse(
          method.invoke(target, Option(arguments).getOrElse(Array.empty[AnyRef]): _*),
          identity[AnyRef])
      catch { case wrapped: InvocationTargetException => throw wrapped.getCause }
    Proxy.newProxyInstance(kinds.head.getClassLoader, kinds.toArray, handler).asInstanceOf[T]
  }
}
