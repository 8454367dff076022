package io.icekeel.pipeline

import scala.jdk.CollectionConverters._

import io.icekeel.functions.Wire
import io.icekeel.proto._
import io.icekeel.spark.SparkInternals
import org.apache.spark.SparkEnv
import org.apache.spark.sql.types.LongType

/** Joins a source, some stages and a sink into the operator tree that crosses JNI. */
object Pipelines {
  private val ToSpark: Operator = Operator.newBuilder.setToSpark(SparkOutput.getDefaultInstance).build

  def reading(scan: ScanPlan, stages: Seq[Stage]): Operator =
    plan(Operator.newBuilder.setScan(scan).build, stages, ToSpark)

  /** Stages that Spark both feeds and reads. */
  def fed(stages: Seq[NativeStage]): Operator = {
    val columns = stages.head.input.map(column =>
      Wire.column(column.dataType).fold(why => throw new IllegalStateException(why), identity))
    val rows = SparkInput.newBuilder.addAllColumns(columns.asJava).addShapeFieldIds(Wire.ShapeId)
    plan(Operator.newBuilder.setFromSpark(rows).build, stages, ToSpark)
  }

  /** This executor's. */
  def scratch: Scratch = Scratch.newBuilder
    .setDirectory(SparkInternals.localDirectory())
    .setIsEncrypted(SparkEnv.get.conf.getBoolean("spark.io.encryption.enabled", defaultValue = false))
    .build

  def writing(write: WritePlan): Operator = {
    val shapes = write.getOptionsMap.asScala.collect {
      case (id, options) if options.hasGeometryCrs || options.hasGeography => id
    }
    val encoded =
      write.getColumnsList.asScala.filterNot(column =>
        write.getOriginal.getCopiedFieldIdsList.contains(column.getId))
    val position = Wire.column(LongType).toOption.filter(_ => write.hasOriginal)
    val rows =
      SparkInput.newBuilder.addAllColumns((encoded ++ position).asJava).addAllShapeFieldIds(shapes.asJava)
    plan(Operator.newBuilder.setFromSpark(rows).build, Nil, Operator.newBuilder.setWrite(write).build)
  }

  private def plan(source: Operator, stages: Seq[NativeStage], sink: Operator): Operator =
    (stages.map(_.operator) :+ sink).foldLeft(source)((input, next) => next.toBuilder.setInput(input).build)
}
