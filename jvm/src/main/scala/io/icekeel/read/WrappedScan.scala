package io.icekeel.read

import io.icekeel.feed.FeedTerms
import io.icekeel.iceberg.Iceberg
import io.icekeel.report.Outcome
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
sealed abstract class WrappedScan(iceberg: Scan, outcome: Outcome) extends SupportsRuntimeV2Filtering {
  override def description(): String = s"$outcome ${iceberg.description()}"

  override def readSchema(): StructType = iceberg.readSchema()

  override def supportedCustomMetrics(): Array[CustomMetric] = iceberg.supportedCustomMetrics()

  /** An exec asks once, as it starts to run. */
  override def reportDriverMetrics(): Array[CustomTaskMetric] = {
    outcome.noteRun()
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

/** Changes nothing but the text. */
final class DeclinedScan(iceberg: Scan, outcome: Outcome) extends WrappedScan(iceberg, outcome) {
  override def toBatch: Batch = iceberg.toBatch

  override def columnarSupportMode(): Scan.ColumnarSupportMode = iceberg.columnarSupportMode()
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

  override def columnarSupportMode(): Scan.ColumnarSupportMode = Scan.ColumnarSupportMode.SUPPORTED

  override def supportedCustomMetrics(): Array[CustomMetric] =
    iceberg.supportedCustomMetrics() ++ ScanMetrics.declared

  /** With verification on, it verifies the tasks of `sample`. */
  def pieceReaders(icebergReaders: PartitionReaderFactory, sample: Sample): PieceReaders =
    new PieceReaders(job.copy(verification = job.verification.map(_.copy(sample = sample))), icebergReaders)

  def readers(icebergReaders: PartitionReaderFactory): PartitionReaderFactory =
    new ScanReaderFactory(job.copy(work = RuntimeFiltering(job, iceberg, outcome)), icebergReaders)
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
