package io.icekeel

import java.util.Locale

import scala.util.control.NonFatal

import org.apache.spark.network.util.JavaUtils
import org.apache.spark.sql.internal.SQLConf

/** A `spark.icekeel.*` setting. `expected` says what `parse` accepts. */
final case class Setting[T](key: String, default: String, expected: String, doc: String)(parse: String => T) {
  def get(conf: SQLConf): T = {
    val text = conf.getConfString(key, default)
    try parse(text.trim)
    catch {
      case NonFatal(_) => throw new IllegalArgumentException(s"$key must be $expected, but is '$text'")
    }
  }
}

/** Every setting. `docs/settings.md` is generated from here. */
object Settings {
  val Prefix: String = "spark.icekeel."

  private def switch(name: String, default: Boolean, doc: String): Setting[Boolean] =
    Setting(Prefix + name, default.toString, "true or false", doc)(_.toLowerCase(Locale.ROOT).toBoolean)

  private def number(name: String, default: String, expected: String, doc: String, least: Long, most: Long)(
      parse: String => Long): Setting[Long] =
    Setting(Prefix + name, default, expected, doc)(text =>
      Some(parse(text)).filter(n => least <= n && n <= most).get)

  private def size(name: String, default: String, least: String, most: String, doc: String): Setting[Long] = {
    val bytes: String => Long = JavaUtils.byteStringAsBytes
    number(name, default, s"a size from $least to $most", doc, bytes(least), bytes(most))(bytes)
  }

  private def time(name: String, default: String, least: String, doc: String): Setting[Long] = {
    val millis: String => Long = JavaUtils.timeStringAsMs
    number(name, default, s"a time from $least to 1d", doc, millis(least), millis("1d"))(millis)
  }

  val Enabled: Setting[Boolean] =
    switch("enabled", default = true, "Off, Spark plans as if Icekeel were absent.")

  val ScanEnabled: Setting[Boolean] =
    switch("scan.enabled", default = true, "Off, every scan stays with iceberg-java.")

  val WriteEnabled: Setting[Boolean] =
    switch("write.enabled", default = true, "Off, every write stays with iceberg-java.")

  val PushdownEnabled: Setting[Boolean] =
    switch(
      "pushdown.enabled",
      default = true,
      "Off, a native scan [skips, filters and aggregates](pushdown.md) nothing, and hands Spark every row.")

  val ExchangeEnabled: Setting[Boolean] =
    switch(
      "exchange.enabled",
      default = true,
      "Off, every [shuffle, sort](shuffling.md), shuffled join and final aggregate stays with Spark.")

  val JoinEnabled: Setting[Boolean] =
    switch("join.enabled", default = true, "Off, every [join](joins.md) stays with Spark.")
  val RowLevelEnabled: Setting[Boolean] = switch(
    "rowLevel.enabled",
    default = true,
    "Off, every [DELETE, UPDATE and MERGE](row-level.md) runs on Spark's plan.")
  val RuntimeFilterEnabled: Setting[Boolean] = switch(
    "runtimeFilter.enabled",
    default = true,
    "Off, no scan is sent [the keys of a join's other side](joins.md#runtime-filters).")
  val RuntimeFilterTimeout: Setting[Long] =
    time("runtimeFilter.timeout", "5m", "0s", "How long a scan waits for the keys of a join's other side.")
  val Strict: Setting[Boolean] = switch(
    "strict",
    default = false,
    "On, a fallback, or a task's use of [the net](memory.md#the-net), fails the statement with its reasons. " +
      "Metadata tables and tables that opt out are exempt."
  )

  val ExplainOnly: Setting[Boolean] = switch(
    "explainOnly",
    default = false,
    "On, iceberg-java does all the work, and plans and the [report](rollout.md#the-report) show what would " +
      "have been native. It overrides strict mode."
  )

  val VerifyFraction: Setting[Double] = Setting(
    Prefix + "verify.fraction",
    "0",
    "a number from 0 to 1",
    "The share of scan and write tasks that are [checked against iceberg-java](rollout.md#verification)."
  )(text => Some(text.toDouble).filter(share => share >= 0 && share <= 1).get)

  val LogsDifferences: Setting[Boolean] = Setting(
    Prefix + "verify.onDifference",
    "fail",
    "fail or log",
    "With `log`, a scan or a write that [differs](rollout.md#verification) goes on with Java's rows or files."
  )(text => Map("fail" -> false, "log" -> true)(text.toLowerCase(Locale.ROOT)))

  val BatchRows: Setting[Long] =
    number("scan.batchRows", "4096", "a number from 1 to 1048576", "The most rows in a batch.", 1, 1 << 20)(
      _.toLong)

  val BatchBytes: Setting[Long] =
    size("scan.batchBytes", "32m", "1k", "1g", "A batch gets fewer rows when they would take more than this.")

  val PrefetchBytes: Setting[Long] =
    size(
      "scan.prefetchBytes",
      "64m",
      "1m",
      "4g",
      "The most compressed bytes that a scan task holds or fetches ahead.")

  val DeleteCacheBytes: Setting[Long] = size(
    "scan.deleteCacheBytes",
    "256m",
    "0",
    "1t",
    "The most parsed deletes that an executor keeps for a scan's later tasks.")

  val MemoryLimit: Setting[Option[Long]] = Setting(
    Prefix + "memory.limit",
    "",
    "a size of at least 16m",
    "The [cap](memory.md) on the native memory of all of an executor's scans and writes. Unset, it is half " +
      "of the executor's memory overhead."
  )(Some(_).filter(_.nonEmpty).map(JavaUtils.byteStringAsBytes).map(Some(_).filter(_ >= (16L << 20)).get))

  val IoTimeout: Setting[Long] =
    time(
      "io.timeout",
      "120s",
      "100ms",
      "How long a call on the direct route may go without progress. A read is tried three times.")

  val Route: Setting[String] = Setting(
    Prefix + "storage.route",
    "auto",
    "auto, direct or bridge",
    "Forces a [route](storage.md). With `direct`, a task that fails there does not drop to the bridge."
  )(text => Some(text.toLowerCase(Locale.ROOT)).filter(Set("auto", "direct", "bridge")).get)

  val BridgeSchemes: Setting[Set[String]] = Setting(
    Prefix + "storage.bridge.schemes",
    "viewfs,webhdfs,swebhdfs,ofs,abfs,abfss,gs",
    "schemes separated by commas, or nothing",
    "The schemes that the bridge serves besides the direct route's."
  )(_.split(',').map(_.trim).filter(_.nonEmpty).map(Some(_).filter(_.matches("[a-zA-Z][\\w+.-]*")).get).toSet)

  val BridgeTimeout: Setting[Long] = time(
    "storage.bridge.timeout",
    "15m",
    "100ms",
    "How long a call on the bridge may go without progress. It must cover the retries of Java's client.")

  val RetryDirectAfter: Setting[Long] = time(
    "storage.retryDirectAfter",
    "10m",
    "0s",
    "How long an executor keeps to the bridge after the direct route failed where the bridge did not.")

  val MultiAuthority: Setting[Boolean] = switch(
    "hdfs.multiAuthority.enabled",
    default = false,
    "On, one scan may read from several HDFS authorities, with a client for each.")

  val LibraryDirectory: Setting[Option[String]] = Setting(
    Prefix + "library.directory",
    "",
    "a directory",
    "Where the native library is unpacked, if `java.io.tmpdir` does not allow execution. Read once in each JVM."
  )(Some(_).filter(_.nonEmpty))

  /** Names the first of `switches` that is off. */
  def switchedOff(conf: SQLConf, switches: Setting[Boolean]*): Option[String] =
    switches.find(!_.get(conf)).map(switch => s"${switch.key} is false")

  val all: Seq[Setting[_]] = Seq(
    Enabled,
    ScanEnabled,
    WriteEnabled,
    PushdownEnabled,
    ExchangeEnabled,
    JoinEnabled,
    RowLevelEnabled,
    RuntimeFilterEnabled,
    RuntimeFilterTimeout,
    Strict,
    ExplainOnly,
    VerifyFraction,
    LogsDifferences,
    BatchRows,
    BatchBytes,
    PrefetchBytes,
    DeleteCacheBytes,
    MemoryLimit,
    IoTimeout,
    Route,
    BridgeSchemes,
    BridgeTimeout,
    RetryDirectAfter,
    MultiAuthority,
    LibraryDirectory
  )
}
