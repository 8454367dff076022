package io.icekeel.planner

import io.icekeel.Settings
import io.icekeel.exchange.{DirectExchangeExec, NativeExchangeExec}
import io.icekeel.feed.{FeedExec, FeedTerms, PickExec, ScanBatchesExec}
import io.icekeel.pipeline.Keys
import io.icekeel.report.Outcome
import io.icekeel.sort.NativeSortExec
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
 * Makes native what feeds one native write or final aggregate: from the top down, its projections, sorts and
 * shuffles.
 */
private final class Feeding(outcome: Outcome, terms: FeedTerms) {

  /** AQE plans the query apart from its write, again after each stage. Tags last through that. */
  def mark(query: logical.LogicalPlan): Unit = query match {
    case _: logical.Project | _: logical.Sort | _: logical.RepartitionOperation |
        _: logical.RebalancePartitions =>
      query.setTagValue(Feeding.Tag, this)
      query.children.foreach(mark)
    case _ =>
  }

  def convert(plan: SparkPlan): SparkPlan = plan match {
    case _: FeedExec | _: QueryStageExec | _: AdaptiveSparkPlanExec => plan
    case NativeScanExec(_) => InPlaceOf(plan)(ScanBatchesExec(plan))
    case union: UnionExec if union.children.forall(NativeScanExec.unapply(_).nonEmpty) =>
      InPlaceOf(plan)(ScanBatchesExec(plan))
    case project @ Renaming(picked, child) =>
      val below = convert(child)
      val places = picked.map(_.exprId).map(child.output.map(_.exprId).zipWithIndex.toMap)
      if (!Feeding.givesBatches(below)) project.withNewChildren(Seq(below))
      else InPlaceOf(plan)(PickExec(project.asInstanceOf[ProjectExec].projectList, places, below))
    case ProjectExec(columns, NativeScanExec(source)) =>
      val fused = Fusion.project(columns, source).map(scan => ScanBatchesExec(InPlaceOf(plan)(scan)))
      fused.left.foreach(source.scan.outcome.noteKept("project", _))
      unlessKept(plan, "project")(fused)
    case sort: SortExec => unlessKept(plan, "sort")(native(sort))
    case exchange: ShuffleExchangeExec =>
      unlessKept(plan, "shuffle exchange")(native(exchange, isMerged = false))
    case _ =>
      Kept.noteNoStage(outcome, plan)
      plan
  }

  def native(sort: SortExec): Either[String, NativeSortExec] =
    for (_ <- Feeding.disabled(sort.conf).toLeft(()); _ <- Keys.of(sort.sortOrder, sort.child.output))
      yield NativeSortExec(sort.sortOrder, sort.global, None, terms, convert(sort.child))

  def native(exchange: ShuffleExchangeExec, isMerged: Boolean): Either[String, SparkPlan] = for {
    _ <- Feeding.disabled(exchange.conf).orElse(Feeding.foreignShuffle(exchange.conf)).toLeft(())
    keys <- NativeExchangeExec.keys(exchange.outputPartitioning, exchange.child)
  } yield {
    val (child, partitioning) = (convert(exchange.child), exchange.outputPartitioning)
    def keyScan = if (partitioning.isInstanceOf[RangePartitioning]) KeyScan.of(keys.values, child) else None
    if (partitioning.numPartitions == 1 && Feeding.isOneTask(child)) DirectExchangeExec(partitioning, child)
    else
      NativeExchangeExec(
        partitioning,
        exchange.shuffleOrigin,
        exchange.advisoryPartitionSize,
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

  /** Converts the plan of a query that was marked, and leaves any other as it is. */
  def ofMarked(plan: SparkPlan): SparkPlan =
    plan.logicalLink.flatMap(_.getTagValue(Tag)).fold(plan)(_.convert(plan))

  def givesBatches(plan: SparkPlan): Boolean = plan match {
    case adaptive: AdaptiveSparkPlanExec => givesBatches(adaptive.executedPlan)
    case stage: QueryStageExec => givesBatches(stage.plan)
    case read: AQEShuffleReadExec => givesBatches(read.child)
    case _ => plan.isInstanceOf[FeedExec]
  }

  /** A runtime filter or a grouping by key has the scan's tasks planned anew. */
  private def isOneTask(plan: SparkPlan): Boolean = plan match {
    case pick: PickExec => isOneTask(pick.child)
    case ScanBatchesExec(scan: BatchScanExec) =>
      scan.runtimeFilters.isEmpty && scan.keyGroupedPartitioning.isEmpty && scan.inputPartitions.size == 1
    case _ => false
  }

  private def disabled(conf: SQLConf): Option[String] =
    Some(s"${Settings.ExchangeEnabled.key} is false").filterNot(_ => Settings.ExchangeEnabled.get(conf))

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
