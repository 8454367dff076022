package io.icekeel.rowlevel

import org.apache.spark.SparkContext
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.execution.{SparkPlan, SQLExecution}
import org.apache.spark.sql.execution.datasources.v2.MergeRowsExec
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}

/**
 * Runs `query` for the changes, narrows the commit to the files that they touch, and awaits the tasks'
 * receipts.
 */
private final class RewriteRun(
    job: RewriteJob,
    query: SparkPlan,
    output: Seq[Attribute],
    context: SparkContext,
    metrics: Map[String, SQLMetric]) {
  import job.{copying, target}

  private val candidates: Map[Long, String] =
    target.files.map(file => (file.id, file.location)).toMap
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

  private val binning: Binning = new Binning(target.advisedBytes)
  private val (pieces, javaReaders) = target.pieces(copying.iceberg, binning.pieceCount)
  private val check: CommitCheck = new CommitCheck(pieces.map(_.file).toVector, planned, target.storedRows)

  /** Spark 4.1 puts it in the snapshot's summary. So far it has counted only the rows that matched. */
  private val copied: Option[(SQLMetric, Long)] = query
    .collectFirst { case merge: MergeRowsExec => merge.metrics }
    .flatMap(_.get("numTargetRowsCopied"))
    .map(metric => (metric, metric.value))
  private var kept: Long = 0

  def rows: RDD[InternalRow] = {
    val loads = pieces.map(piece => binning.loadOf(piece, planned.files.getOrElse(piece.file.id, 0L)))
    val readers = copying.scan.pieceReaders(javaReaders, job.verified)
    new RewriteTasks(job, shuffle, binning, loads, context.defaultParallelism)
      .rows(new BinRewrite(readers, copying.columns, copying.assignments, copying.patching, metrics))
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
