package io.icekeel.read

import io.icekeel.feed.FeedTerms
import io.icekeel.iceberg.Iceberg
import io.icekeel.report.Outcome
import io.icekeel.spark.LineScan
import io.icekeel.verify.Sample
import org.apache.spark.sql.connector.expressions.NamedReference
import org.apache.spark.sql.connector.expressions.filter.Predicate
import org.apache.spark.sql.connector.metric.{CustomMetric, CustomTaskMetric}
import org.apache.spark.sql.connector.read._
import org.apache.spark.sql.types.StructType

/**
 * Stands in for Iceberg's scan in the physical plan. Statistics, partitioning and ordering were taken from
 * the original during optimisation, so only what an exec asks for is forwarded.
 */
sealed abstract class WrappedScan(iceberg: Scan, outcome: Outcome)
    extends LineScan(iceberg)
    with SupportsRuntimeV2Filtering {
  def readers(icebergReaders: PartitionReaderFactory): PartitionReaderFactory

  override def description(): String = s"$outcome ${iceberg.description()}"

  override def readSchema(): StructType = iceberg.readSchema()

  override def supportedCustomMetrics(): Array[CustomMetric] = iceberg.supportedCustomMetrics()

  /** An exec asks once, as it starts to run. */
  override def reportDriverMetrics(): Array[CustomTaskMetric] = {
    outcome.noteRun()
    start()
    iceberg.reportDriverMetrics()
  }

  override def filterAttributes(): Array[NamedReference] = iceberg match {
    case filterable: SupportsRuntimeV2Filtering => filterable.filterAttributes()
    case _ => Array.empty
  }

  /** It must reach the very same scan: a copy-on-write commit replaces the files that this scan ends with. */
  override def filter(predicates: Array[Predicate]): Unit =
    iceberg.asInstanceOf[SupportsRuntimeV2Filtering].filter(predicates)

  override def toString: String = description()
}

/**
 * iceberg-java does the work, and is measured. In a dry run, `withheld` is the scan that there would have
 * been.
 */
final class DeclinedScan(iceberg: Scan, outcome: Outcome, val withheld: Option[IcekeelScan])
    extends WrappedScan(iceberg, outcome) {
  override def description(): String = (super.description() +: outcome.keptText.toSeq).mkString(" ")

  def withholding(work: ScanWork): DeclinedScan =
    new DeclinedScan(iceberg, outcome, withheld.map(_.withWork(work)))

  override def toBatch: Batch = new DeclinedBatch(iceberg.toBatch, this)

  override protected def isColumnar: Boolean = false

  override def readers(icebergReaders: PartitionReaderFactory): PartitionReaderFactory =
    outcome.javaMeter.fold(icebergReaders)(new MeteredReaders(icebergReaders, _))
}

private final class DeclinedBatch(private val iceberg: Batch, scan: DeclinedScan) extends Batch {
  override def planInputPartitions(): Array[InputPartition] = iceberg.planInputPartitions()

  override def createReaderFactory(): PartitionReaderFactory = scan.readers(iceberg.createReaderFactory())

  override def equals(other: Any): Boolean = other match {
    case other: DeclinedBatch => iceberg == other.iceberg
    case _ => false
  }

  override def hashCode(): Int = iceberg.hashCode()
}

/** `refusal` says why the scan can take no stages, if it cannot. */
final class IcekeelScan(iceberg: Scan, val outcome: Outcome, job: ScanJob, val refusal: Option[String])
    extends WrappedScan(iceberg, outcome) {
  override def description(): String =
    (super.description() +: (outcome.awaited ++ work.texts ++ outcome.keptText)).mkString(" ")

  def work: ScanWork = job.work

  def feedTerms: FeedTerms =
    FeedTerms(job.terms.library, job.terms.memory, job.net, job.verification.fold(Sample(0, 0))(_.sample))

  def withWork(changed: ScanWork): IcekeelScan =
    new IcekeelScan(iceberg, outcome, job.copy(work = changed), refusal)

  /** Not cached, because a runtime filter changes what Iceberg plans. */
  override def toBatch: Batch =
    new IcekeelBatch(iceberg.toBatch, (iceberg.description(), readSchema(), work.identity), this)

  override protected def isColumnar: Boolean = true

  override def supportedCustomMetrics(): Array[CustomMetric] =
    iceberg.supportedCustomMetrics() ++ ScanMetrics.declared

  /** With verification on, it verifies the tasks of `sample`. A rewrite has no way on from a difference. */
  def pieceReaders(icebergReaders: PartitionReaderFactory, sample: Sample): PieceReaders =
    new PieceReaders(
      job.copy(verification = job.verification.map(_.copy(sample = sample.copy(logsDifferences = false)))),
      icebergReaders)

  override def readers(icebergReaders: PartitionReaderFactory): PartitionReaderFactory =
    atStart(new ScanReaderFactory(job.copy(work = RuntimeFiltering(job, iceberg, outcome)), icebergReaders))
}

/**
 * Spark reuses an exchange when batches are equal. Iceberg's compare only a 32-bit hash, so `identity` adds
 * the snapshot, branch, filters, columns and stages in full.
 */
private final class IcekeelBatch(private val iceberg: Batch, private val identity: Product, scan: IcekeelScan)
    extends Batch {

  /** Iceberg's own, which carry locality and the keys of storage-partitioned joins. */
  override def planInputPartitions(): Array[InputPartition] = Iceberg.of(iceberg).inputPartitions(iceberg)

  override def createReaderFactory(): PartitionReaderFactory = scan.readers(iceberg.createReaderFactory())

  override def equals(other: Any): Boolean = other match {
    case other: IcekeelBatch => iceberg == other.iceberg && identity == other.identity
    case _ => false
  }

  override def hashCode(): Int = iceberg.hashCode()
}
