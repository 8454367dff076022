package io.icekeel.read

import scala.util.{Failure, Try, Using}

import io.icekeel.Counter
import io.icekeel.iceberg.Iceberg
import io.icekeel.net.JavaReaders
import io.icekeel.pipeline.{AggregateStage, FilterStage}
import io.icekeel.report.Advice
import io.icekeel.spark.SparkInternals
import io.icekeel.verify.{
  CheckedReader,
  Difference,
  GroupCheck,
  LaterStages,
  RowCheck,
  ScanCheck,
  ScanVerification
}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.connector.read.{InputPartition, PartitionReader, PartitionReaderFactory}
import org.apache.spark.sql.vectorized.ColumnarBatch

/** `iceberg` is the net, serves an executor on which the library does not load, and is verified against. */
private final class ScanReaderFactory(job: ScanJob, iceberg: PartitionReaderFactory)
    extends PartitionReaderFactory {
  private val inSpark: StagesInSpark = job.work.inSpark()

  override def supportColumnarReads(partition: InputPartition): Boolean = true

  override def createReader(partition: InputPartition): PartitionReader[InternalRow] =
    throw new UnsupportedOperationException("IcekeelScan is columnar")

  override def createColumnarReader(partition: InputPartition): PartitionReader[ColumnarBatch] =
    if (job.terms.library.failure.nonEmpty || !Iceberg.knows(partition)) {
      job.meter.ofTask.leftToJava(Advice.Executor)
      inSpark.over(javaBatches(partition))
    } else
      job.verification.filter(_.sample.includesThisTask && !job.work.isSample).fold(open(partition)) {
        verification =>
          job.meter.ofTask.verified()
          if (verification.sample.logsDifferences) verifiedFirst(partition, verification)
          else verified(partition, verification)
      }

  /** Spark cannot give a row back, so the whole task is compared before it gets any. */
  private def verifiedFirst(
      partition: InputPartition,
      verification: ScanVerification): PartitionReader[ColumnarBatch] = {
    val records = SparkInternals.inputRecords()
    val trial = Try(Using.resource(verified(partition, verification)) { reader =>
      while (reader.next()) if (SparkInternals.taskIsOver()) throw SparkInternals.taskKilled()
      reader.currentMetricsValues().filter(_.name == ScanMetrics.RowsVerified).map(_.value).sum
    })
    SparkInternals.addInputRecords(records - SparkInternals.inputRecords())
    trial match {
      case Failure(Difference(found)) =>
        Difference.log(found, "rows", job.meter.ofTask)
        inSpark.over(javaBatches(partition))
      // Any other error comes again, unless it was for a row that Spark never asks for.
      case _ =>
        new CheckedReader(
          open(partition),
          ScanCheck.Done,
          () => Counter(ScanMetrics.RowsVerified, trial.getOrElse(0)))
    }
  }

  private def open(partition: InputPartition): PartitionReader[ColumnarBatch] =
    job.open(partition, iceberg, inSpark)

  private def javaBatches(partition: InputPartition): PartitionReader[ColumnarBatch] =
    JavaReaders.of(partition, iceberg, job.terms.schema)

  private def verified(
      partition: InputPartition,
      verification: ScanVerification): PartitionReader[ColumnarBatch] = {
    val (first, later) = job.work.stages.span(_.isInstanceOf[FilterStage])
    val filters = first.collect { case filter: FilterStage => filter.copy(output = filter.input) }
    val aggregate = later.collectFirst { case stage: AggregateStage => stage }
    val rows = new RowCheck(
      verification,
      filters.flatMap(_.conjuncts),
      new LaterStages(if (aggregate.isEmpty) later else Nil),
      () => new StagesInSpark(Nil, job.work.columns, None).over(javaBatches(partition))
    )
    val check = aggregate.map { stage =>
      val unaggregated = job.copy(work = job.work.copy(stages = filters))
      new GroupCheck(
        stage,
        new LaterStages(later.takeWhile(_ ne stage)),
        verification.columns,
        rows,
        () => unaggregated.open(partition, iceberg, new StagesInSpark(filters, None, None))
      )
    }
    // The rows that an order leaves out depend on the other tasks, so a task that is compared leaves out none.
    new CheckedReader(
      job.copy(work = job.work.copy(top = None)).open(partition, iceberg, inSpark),
      check.getOrElse(rows),
      () => Counter(ScanMetrics.RowsVerified, rows.count))
  }
}
