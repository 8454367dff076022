package io.icekeel.write

import java.util.UUID

import io.icekeel.jni.Library
import io.icekeel.gate.WriteSubject
import io.icekeel.iceberg.{Iceberg, WriteProperties}
import io.icekeel.memory.MemorySettings
import io.icekeel.net.JavaNet
import io.icekeel.proto.{ColumnOptions, FileAttributes, ParquetLayout}
import io.icekeel.report.{Advice, Meter}
import io.icekeel.storage.Route
import io.icekeel.verify.Sample
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.StructType

/**
 * What the driver decided for every task of one write.
 *
 * @param id
 *   goes into each file's name. A stream keeps its query's id when it restarts, and in a new JVM its tasks'
 *   ids repeat, so Iceberg's own names would be those of files that may have been committed.
 */
final case class WriteJob(
    id: String,
    rowSchema: StructType,
    route: Route,
    library: Library,
    layout: ParquetLayout,
    columnOptions: Map[String, ColumnOptions],
    attributes: FileAttributes,
    memory: MemorySettings,
    net: JavaNet,
    meter: Meter,
    isSpeculative: Boolean,
    needsLargeStack: Boolean,
    verified: Sample) {

  /**
   * Whether this task must take the writer of `factory`, which is Iceberg's. The report then counts it so.
   */
  def isLeftToJava(factory: AnyRef): Boolean = {
    val isLeft = library.failure.nonEmpty || !Iceberg.knows(factory)
    if (isLeft) meter.ofTask.leftToJava(Advice.Executor)
    isLeft
  }

  /** Whether only a task of this write can have made the file. A location provider may drop the proof. */
  def named(location: String): Boolean = location.contains(id)
}

object WriteJob {
  def apply(
      subject: WriteSubject,
      parquet: WriteProperties,
      net: JavaNet,
      meter: Meter,
      conf: SQLConf): WriteJob = {
    val layout = parquet.layout(subject.facts.targetFileBytes)
    val attributes = subject.hadoop.fileAttributes
    WriteJob(
      UUID.randomUUID.toString.replace("-", ""),
      subject.facts.rowSchema,
      subject.routes.route,
      subject.library,
      layout,
      parquet.columnOptions,
      // Java's Parquet writer asks for blocks that hold a whole row group.
      attributes.toBuilder.setBlockSize(attributes.getBlockSize.max(layout.getRowGroupBytes)).build,
      MemorySettings(conf),
      net,
      meter,
      conf.getConfString("spark.speculation", "false").trim.toBoolean,
      subject.facts.needsLargeStack,
      Sample.of(conf)
    )
  }
}
