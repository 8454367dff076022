package io.icekeel.planner

import io.icekeel.Settings
import io.icekeel.exchange.{DirectExchangeExec, NativeExchangeExec}
import io.icekeel.feed.{FeedExec, FeedTerms, PickExec, ScanBatchesExec}
import io.icekeel.pipeline.Keys
import io.icekeel.read.NativeRowsExec
import io.icekeel.report.Outcome
import io.icekeel.sort.NativeSortExec
import io.icekeel.spark.WriteShims
import org.apache.spark.SparkEnv
import org.apache.spark.sql.catalyst.plans.logical
import org.apache.spark.sql.catalyst.plans.physical.RangePartitioning
import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.execution.{ProjectExec, SortExec, SparkPlan, UnionExec}
import org.apache.spark.sql.execution.adaptive.{AdaptiveSparkPlanExec, AQEShuffleReadExec, QueryStageExec}
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec
import org.apache.spark.sql.internal.SQLConf

/**
 * Makes native what feeds one native write, join or final aggregate: from the top down, its projections,
 * sorts and shuffles.
 */
private final class Feeding(val outcome: Outcome, terms: FeedTerms, mayDropShuffles: Boolean = true) {

  /** AQE plans the query apart from its write, again after each stage. Tags last through that. */
  def mark(query: logical.LogicalPlan): Unit = query match {
    case _: logical.Project | _: logical.Sort | _: logical.RepartitionOperation |
        _: logical.RebalancePartitions =>
      query.setTagValue(Feeding.Tag, this)
      query.children.foreach(mark)
    case _ =>
  }

  def convert(plan: SparkPlan): SparkPlan = plan match {
    case _: FeedExec | _: QueryStageExec | _: AQEShuffleReadExec | _: AdaptiveSparkPlanExec => plan
    case NativeScanExec(_) => InPlaceOf(plan)(ScanBatchesExec(plan))
    case union: UnionExec if union.children.forall(NativeScanExec.unapply(_).nonEmpty) =>
      InPlaceOf(plan)(ScanBatchesExec(plan))
    case NativeRowsExec(scan) => convert(scan)
    case Renaming(_, child) => Feeding.renamed(plan.withNewChildren(Seq(convert(child))))
    case project @ ProjectExec(_, Joined(source)) => unlessKept(plan, "project")(source.projected(project))
    case ProjectExec(columns, NativeScanExec(source)) =>
      val fused = Fusion.project(columns, source).map(scan => ScanBatchesExec(InPlaceOf(plan)(scan)))
      fused.left.foreach(source.scan.outcome.noteKept("project", _))
      unlessKept(plan, "project")(fused)
    case sort: SortExec => unlessKept(plan, "sort")(native(sort))
    case exchange: ShuffleExchangeExec => shuffled(exchange, isMerged = false)
    case _ =>
      Kept.noteNoStage(outcome, plan)
      plan
  }

  def shuffled(exchange: ShuffleExchangeExec, isMerged: Boolean): SparkPlan =
    unlessKept(exchange, "shuffle exchange")(native(exchange, isMerged))

  def native(sort: SortExec): Either[String, NativeSortExec] =
    for (_ <- Feeding.disabled(sort.conf).toLeft(()); _ <- Keys.of(sort.sortOrder, sort.child.output))
      yield NativeSortExec(sort.sortOrder, sort.global, None, terms, convert(sort.child))

  def native(exchange: ShuffleExchangeExec, isMerged: Boolean): Either[String, SparkPlan] = for {
    _ <- Feeding.disabled(exchange.conf).orElse(Feeding.foreignShuffle(exchange.conf)).toLeft(())
    keys <- NativeExchangeExec.keys(exchange.outputPartitioning, exchange.child)
  } yield {
    val (child, partitioning) = (convert(exchange.child), exchange.outputPartitioning)
    def keyScan = if (partitioning.isInstanceOf[RangePartitioning]) KeyScan.of(keys.values, child) else None
    if (mayDropShuffles && partitioning.numPartitions == 1 && Feeding.isOneTask(child))
      DirectExchangeExec(partitioning, child)
    else
      NativeExchangeExec(
        partitioning,
        exchange.shuffleOrigin,
        WriteShims.advisedBytes(exchange),
        isMerged,
        terms,
        keyScan,
        child)
  }

  private def unlessKept(operator: SparkPlan, what: String)(native: Either[String, SparkPlan]): SparkPlan = {
    native.left.foreach(outcome.noteKept(what, _))
    native.fold(_ => operator, InPlaceOf(operator)(_))
  }
}

private object Feeding {
  private val Tag: TreeNodeTag[Feeding] = TreeNodeTag("icekeelFeeding")

  /** That of the write above a query that was marked. */
  def above(plan: SparkPlan): Option[Feeding] = plan.logicalLink.flatMap(_.getTagValue(Tag))

  def givesBatches(plan: SparkPlan): Boolean = AdaptivePlans.top(plan) match {
    case adaptive: AdaptiveSparkPlanExec => givesBatches(adaptive.executedPlan)
    case other => other.isInstanceOf[FeedExec]
  }

  /** Makes `project` native if it only picks and renames the columns of batches. */
  def renamed(project: SparkPlan): SparkPlan = project match {
    case Renaming(picked, child) if givesBatches(child) =>
      val places = picked.map(_.exprId).map(child.output.map(_.exprId).zipWithIndex.toMap)
      InPlaceOf(project)(PickExec(project.asInstanceOf[ProjectExec].projectList, places, child))
    case _ => project
  }

  /** A runtime filter or a grouping by key has the scan's tasks planned anew. */
  private def isOneTask(plan: SparkPlan): Boolean = plan match {
    case pick: PickExec => isOneTask(pick.child)
    case ScanBatchesExec(scan: BatchScanExec) =>
      scan.runtimeFilters.isEmpty && scan.keyGroupedPartitioning.isEmpty && scan.inputPartitions.size == 1
    case _ => false
  }

  def disabled(conf: SQLConf): Option[String] = Settings.switchedOff(conf, Settings.ExchangeEnabled)

  /**
   * Frames are tested with Spark's own shuffle alone, and a checksum of its records would change with each
   * attempt.
   */
  private def foreignShuffle(conf: SQLConf): Option[String] = {
    val cluster = SparkEnv.get.conf
    val manager = cluster.get("spark.shuffle.manager", "sort")
    val checksums =
      Seq("enabled", "enableFullRetryOnMismatch").map("spark.sql.shuffle.orderIndependentChecksum." + _)
    val switchedOn = Seq("spark.shuffle.push.enabled").filter(cluster.getBoolean(_, defaultValue = false)) ++
      checksums.filter(conf.getConfString(_, "false").trim.equalsIgnoreCase("true"))
    if (!Seq("sort", "tungsten-sort", "org.apache.spark.shuffle.sort.SortShuffleManager").exists(
        _.equalsIgnoreCase(manager)))
      Some("spark.shuffle.manager is not Spark's own")
    else switchedOn.headOption.map(key => s"$key is true")
  }
}
