package io.icekeel.exchange

import scala.concurrent.Future

import io.icekeel.feed.{BatchedRows, FedStage, FeedExec, FeedTerms}
import io.icekeel.pipeline.Keys
import io.icekeel.spark.{MappedRDD, SparkInternals}
import org.apache.spark.ShuffleDependency
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Ascending, SortOrder, UnsafeProjection}
import org.apache.spark.sql.catalyst.plans.logical.Statistics
import org.apache.spark.sql.catalyst.plans.physical._
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.exchange.{ENSURE_REQUIREMENTS, ShuffleExchangeLike, ShuffleOrigin}
import org.apache.spark.sql.execution.metric._
import org.apache.spark.sql.internal.SQLConf

/**
 * Sends frames of columns through Spark's own shuffle, in place of rows.
 *
 * @param advisedBytes
 *   for each partition, counted in Spark's rows
 * @param isMerged
 *   whether an aggregate merges its rows, and so gains from reading them in sections
 * @param keyScan
 *   gives the child's range keys without reading its other columns
 */
final case class NativeExchangeExec(
    override val outputPartitioning: Partitioning,
    shuffleOrigin: ShuffleOrigin,
    advisedBytes: Option[Long],
    isMerged: Boolean,
    terms: FeedTerms,
    @transient keyScan: Option[SparkPlan],
    child: SparkPlan)
    extends ShuffleExchangeLike
    with FeedExec {
  override def nodeName: String = "IcekeelExchange"

  override def stringArgs: Iterator[Any] = Iterator(outputPartitioning, shuffleOrigin, s"[plan_id=$id]")

  private lazy val writeMetrics: Map[String, SQLMetric] =
    SQLShuffleWriteMetricsReporter.createShuffleWriteMetrics(sparkContext)
  private lazy val readMetrics: Map[String, SQLMetric] =
    SQLShuffleReadMetricsReporter.createShuffleReadMetrics(sparkContext)

  override lazy val metrics: Map[String, SQLMetric] = Map(
    "dataSize" -> SQLMetrics.createSizeMetric(sparkContext, "data size"),
    "numPartitions" -> SQLMetrics.createMetric(sparkContext, "number of partitions"),
    "tasksPastCap" -> FedStage.pastCapMetric(sparkContext)
  ) ++ readMetrics ++ writeMetrics

  private def rowsWritten: SQLMetric = metrics(SQLShuffleWriteMetricsReporter.SHUFFLE_RECORDS_WRITTEN)

  @transient private lazy val input: RDD[InternalRow] = child.execute()
  @transient private lazy val density: Density = new Density(sparkContext)
  @transient private lazy val keys: Keys =
    NativeExchangeExec
      .keys(outputPartitioning, child)
      .fold(why => throw new IllegalStateException(why), identity)

  @transient private lazy val dependency: ShuffleDependency[Int, InternalRow, InternalRow] = {
    val routing = outputPartitioning match {
      case ranges: RangePartitioning =>
        Routing.sampled(ranges, keyRows, conf.rangeExchangeSampleSizePerPartition)
      case other => new Routing.Hashed(keys.values, other.numPartitions)
    }
    val gauged = Some(density).filter(_ => conf.adaptiveExecutionEnabled)
    val mapSide = new MapSide(keys, routing, terms, gauged, rowsWritten, metrics("tasksPastCap"))
    metrics("numPartitions").set(routing.partitions.toLong)
    val execution = sparkContext.getLocalProperty(SQLExecution.EXECUTION_ID_KEY)
    SQLMetrics.postDriverMetricUpdates(sparkContext, execution, Seq(metrics("numPartitions")))
    new FrameShuffle(
      MappedRDD(input)(mapSide(_)),
      routing.partitions,
      metrics("dataSize"),
      writeMetrics,
      writesOneFile = shuffleOrigin == ENSURE_REQUIREMENTS)
  }

  private def keyRows: RDD[InternalRow] = keyScan.map(_.execute()).getOrElse {
    val (values, columns) = (keys.values, keys.input)
    input.mapPartitions[InternalRow](_.map(UnsafeProjection.create(values, columns)))
  }

  @transient private lazy val mapStage: Future[Null] =
    if (numMappers == 0) Future.successful(null) else SparkInternals.submitMapStage(sparkContext, dependency)

  /** It holds a class that is private to Spark, and that only Spark reads. */
  override protected def mapOutputStatisticsFuture: Future[Null] = mapStage

  override def numMappers: Int = input.getNumPartitions

  override def numPartitions: Int = dependency.partitioner.numPartitions

  /** Spark 4 asks for it. */
  def shuffleId: Int = dependency.shuffleId

  /** Spark asks for it from 3.5 on. */
  def advisoryPartitionSize: Option[Long] =
    Some(density.inFrames(advisedBytes.getOrElse(conf.getConf(SQLConf.ADVISORY_PARTITION_SIZE_IN_BYTES))))

  override def runtimeStatistics: Statistics =
    Statistics(density.inRows(metrics("dataSize").value), Some(rowsWritten.value))

  override def getShuffleRDD(specs: Array[ShufflePartitionSpec]): RDD[InternalRow] = {
    val sections = specs.toSeq.map(spec => if (isMerged) SectionedRDD.sectionsOf(spec) else Seq(spec))
    val records = new ShuffledRowRDD(dependency, readMetrics, sections.flatten.toArray)
    val rowsRead = metrics(SQLShuffleReadMetricsReporter.RECORDS_READ)
    val (reduceSide, columns) =
      (new ReduceSide(output, keys.nativeColumns, terms, rowsRead, metrics("tasksPastCap")), types)
    MappedRDD(new SectionedRDD(records, sections.map(_.size)))(parts =>
      BatchedRows.inSections(parts.map(reduceSide(_)), columns))
  }

  @transient private lazy val whole: RDD[InternalRow] =
    getShuffleRDD(
      Array.tabulate(numPartitions)(partition => CoalescedPartitionSpec(partition, partition + 1, None)))

  override protected def doExecute(): RDD[InternalRow] = whole

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan = copy(child = newChild)
}

object NativeExchangeExec {

  /** Past this Spark's shuffle would keep records as objects, and ours share one buffer. */
  private val MaxPartitions: Int = 1 << 24

  /** Or why the exchange stays with Spark. */
  def keys(partitioning: Partitioning, child: SparkPlan): Either[String, Keys] = partitioning match {
    case _ if partitioning.numPartitions > MaxPartitions =>
      Left(s"it has more than $MaxPartitions partitions")
    case hashed: HashPartitioning => Keys.of(hashed.expressions.map(SortOrder(_, Ascending)), child.output)
    case ranges: RangePartitioning => Keys.of(ranges.ordering, child.output)
    case SinglePartition => Keys.of(Nil, child.output)
    case _ => Left("only a hash, a range or a single partition is sure to send a retried task's rows alike")
  }
}
