package io.icekeel.rowlevel

import io.icekeel.iceberg.FilePiece
import org.apache.spark.SparkContext
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.catalyst.plans.physical.RangePartitioning
import org.apache.spark.sql.execution.{SparkPlan, SQLExecution}
import org.apache.spark.sql.execution.datasources.v2.MergeRowsExec
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}

/** Runs `query` for the changes, narrows the commit to the files that they touch, and plans the tasks. */
private final class RewriteRun(
    job: RewriteJob,
    query: SparkPlan,
    output: Seq[Attribute],
    context: SparkContext,
    metrics: Map[String, SQLMetric]) {
  import job.{copying, target}

  private val binning: Binning = new Binning(target.advisedBytes)
  private val candidates: Map[Long, String] =
    target.files.map(file => (Change.fileId(file.location), file.location)).toMap
  private val destinations: Destinations =
    Destinations(query.conf.numShufflePartitions, candidates.size.max(1).min(RewriteRun.MostSlots))
  private val census: Census = new Census
  context.register(census)

  private val shuffle: ChangeShuffle = new ChangeShuffle(
    query.execute(),
    new ChangeSender(output.map(_.dataType).toArray, target.partitions, destinations, job.isOnceEach, census),
    destinations,
    output,
    metrics)

  private val planned: Changes = census.value
  if (!job.replacesAll) target.replaceOnly(planned.files.keySet.map(candidates))

  private val (pieces, javaReaders) = target.pieces(copying.iceberg, binning.pieceCount)
  private val check: CommitCheck = new CommitCheck(pieces.map(_.file).toVector, planned, target.storedRows)

  /** Spark 4.1 puts it in the snapshot's summary. So far it has counted only the rows that matched. */
  private val copied: Option[(SQLMetric, Long)] = query
    .collectFirst { case merge: MergeRowsExec => merge.metrics }
    .flatMap(_.get("numTargetRowsCopied"))
    .map(metric => (metric, metric.value))
  private var kept: Long = 0

  def rows: RDD[InternalRow] = {
    val keptLoads =
      pieces.groupBy(piece => destinations.bucketOf(piece.file.partition)).map { case (bucket, some) =>
        (
          bucket,
          some
            .sortBy(_.file.partition)
            .map(piece => binning.loadOf(piece, planned.files.getOrElse(idOf(piece), 0L))))
      }
    val buckets = 0 until destinations.buckets
    val binWeight =
      if (target.partitionColumns.nonEmpty || job.ranges.nonEmpty) target.advisedBytes
      else {
        val weight = keptLoads.values.flatten.map(_.weight).sum + buckets.map(shuffle.bytes).sum
        binning.spread(weight, context.defaultParallelism)
      }
    // Divided by the tasks that made them, each of their files would span the whole order.
    val ranged = buckets.filter(job.ranges.nonEmpty && shuffle.bytes(_) > binWeight)
    val loads = buckets.map { bucket =>
      val newRows = if (ranged.contains(bucket)) Nil else shuffle.newRows(bucket, binWeight)
      keptLoads.getOrElse(bucket, Nil) ++ newRows.map(some => Load(Nil, Seq(some), some.bytes))
    }
    val inRanges = Some(ranged).filter(_.nonEmpty).map { _ =>
      val count = (ranged.map(shuffle.bytes).sum / binWeight).min(destinations.buckets.toLong)
      shuffle.inRanges(ranged, RangePartitioning(job.ranges, count.toInt))
    }
    tasksOf(binning(loads, binWeight), inRanges)
  }

  private def idOf(piece: FilePiece): Long = Change.fileId(piece.file.location)

  private def tasksOf(loads: Seq[Load], inRanges: Option[RDD[InternalRow]]): RDD[InternalRow] = {
    val matches = loads.map(
      _.pieces
        .map(piece => destinations.slotOf(idOf(piece)))
        .distinct
        .filter(shuffle.bytes(_) > 0)
        .map(shuffle.whole))
    val specs = (matches.flatten ++ loads.flatMap(_.newRows.map(_.spec))).distinct
    val changes = inRanges.foldLeft(shuffle.read(specs))(_.union(_))
    val partitionOf = specs.zip(changes.partitions).toMap
    val bins = loads.zip(matches).map { case (load, slots) =>
      Bin(_, load.pieces, slots.map(partitionOf), load.newRows.map(some => partitionOf(some.spec)))
    } ++ changes.partitions.drop(specs.size).map(range => Bin(_, Nil, Nil, Seq(range)))
    val readers = copying.scan.pieceReaders(javaReaders, job.verified)
    new RewriteRDD(
      changes,
      bins.zipWithIndex.map { case (bin, index) => bin(index) }.toArray,
      new BinRewrite(readers, copying.columns, copying.assignments, copying.patching, metrics)
    )
  }

  def fault(tasks: Seq[(Receipt, Long)]): Option[String] = check.fault(tasks, target.files, census.value)

  /** For each task as it ends. */
  def countKept(rows: Long): Unit = synchronized {
    kept += rows
    for ((metric, _) <- copied) metric.set(kept)
  }

  /** The SQL tab adds this to what it has from the tasks. */
  def postKept(): Unit = for ((metric, counted) <- copied)
    SQLMetrics.postDriverMetricsUpdatedByValue(
      context,
      context.getLocalProperty(SQLExecution.EXECUTION_ID_KEY),
      Seq((metric.id, metric.value - counted)))
}

private object RewriteRun {

  /** With more files, a task also reads and drops the positions of some others. */
  private val MostSlots: Int = 4096
}
