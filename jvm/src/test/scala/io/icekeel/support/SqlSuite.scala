package io.icekeel.support

import java.util.concurrent.FutureTask
import java.util.concurrent.atomic.AtomicInteger

import scala.collection.compat._
import scala.collection.mutable
import scala.concurrent.duration._
import scala.jdk.CollectionConverters._
import scala.language.implicitConversions

import io.icekeel.dev.SqlTab
import io.icekeel.iceberg.{linked, Iceberg}
import io.icekeel.report.Report
import munit.Location
import org.apache.commons.codec.binary.Hex
import org.apache.hadoop.fs.Path
import org.apache.iceberg.{ContentFile, DataFile, DeleteFile, HasTableOperations, IcebergBuild, Table}
import org.apache.iceberg.spark.Spark3Util
import org.apache.spark.sql.{DataFrame, Row, SparkSession}

/** Checks both a statement's answer, against the plugin turned off, and its route. */
abstract class SqlSuite extends munit.FunSuite {
  override def munitTimeout: Duration = 10.minutes

  def spark: SparkSession = Env.spark

  /** If not, a test fails when one of its tasks goes on with iceberg-java outside `inNet`. */
  def mayUseNet: Boolean = false

  /** For a suite of random tests. */
  def seeds: Range = RandomData.seedsOr("1..10")

  private var expectedNetUses: Long = 0

  override def munitTestTransforms: List[TestTransform] = super.munitTestTransforms :+ new TestTransform(
    "no net",
    test =>
      test.withBody { () =>
        val before = SqlSuite.netUses - expectedNetUses
        test
          .body()
          .map(_ => assert(mayUseNet || SqlSuite.netUses - expectedNetUses == before, "a task used the net"))(
            munitExecutionContext)
      }
  )

  def inNet[T](body: => T): (T, SqlTab) = {
    val (session, before) = (spark, SqlSuite.netUses)
    try SqlTab.during(session)(body)
    finally expectedNetUses += SqlSuite.netUses - before
  }

  def sql(text: String): DataFrame = spark.sql(text)

  def isIcebergBefore(minor: Int): Boolean =
    Iceberg.minorOf(Iceberg.versionIn(classOf[IcebergBuild])).get < minor

  /** Skips a test of what an older Iceberg does not have. */
  def needsIceberg(minor: Int): Unit = assume(!isIcebergBefore(minor), s"Iceberg has this from 1.$minor on")

  def latestFormat: Int = if (isIcebergBefore(8)) 2 else 3

  implicit def located(file: ContentFile[_]): linked.Located = new linked.Located(file)

  def isSpark4: Boolean = spark.version.startsWith("4.")

  /** Skips a test of what an older line does not have. */
  def needsSpark(line: String): Unit = assume(spark.version >= line, s"Spark has this from $line on")

  def unique(prefix: String): String = prefix + SqlSuite.counter.incrementAndGet()

  def tableProperties(properties: Seq[(String, Any)]): String =
    if (properties.isEmpty) ""
    else properties.map { case (k, v) => s"'$k'='$v'" }.mkString("TBLPROPERTIES (", ", ", ")")

  def create(columns: String, clauses: String = "", catalog: String = "lake")(
      properties: (String, Any)*): String = {
    val name = unique(s"$catalog.db.t")
    sql(s"CREATE TABLE $name ($columns) USING iceberg $clauses ${tableProperties(properties)}")
    name
  }

  /** Written by iceberg-java. */
  def createAs(query: String, clauses: String = "", catalog: String = "lake")(
      properties: (String, Any)*): String = {
    val name = unique(s"$catalog.db.t")
    val layout = s"USING iceberg $clauses ${tableProperties(properties)}"
    // The CTAS of Spark 3.4 does not bring a partition's rows together.
    if (spark.version >= "3.5" || clauses.isEmpty) byJava(s"CREATE TABLE $name $layout AS $query")
    else {
      val columns = sql(query).schema.toDDL.replace(" NOT NULL", "")
      byJava(s"CREATE TABLE $name ($columns) $layout", s"INSERT INTO $name $query")
    }
    name
  }

  def byJava(statements: String*): Unit = off(statements.foreach(sql))

  def iceberg(table: String): Table = Spark3Util.loadIcebergTable(spark, table)

  def hasLineage(table: String): Boolean =
    !isIcebergBefore(10) && iceberg(table)
      .asInstanceOf[HasTableOperations]
      .operations
      .current
      .formatVersion >= 3

  def dataFiles(table: String): Seq[DataFile] =
    iceberg(table).newScan.includeColumnStats.planFiles.asScala.map(_.file).toSeq.sortBy(_.location)

  def deleteFiles(table: String): Seq[DeleteFile] =
    iceberg(table).newScan.planFiles.asScala.flatMap(_.deletes.asScala).toSeq.distinctBy(_.location)

  /** The files under a table's data folder, committed or not. */
  def filesOnStorage(table: String): Seq[String] = {
    val folder = new Path(iceberg(table).location, "data")
    val fs = folder.getFileSystem(spark.sparkContext.hadoopConfiguration)
    val found = Option.when(fs.exists(folder))(fs.listFiles(folder, true))
    found.toSeq.flatMap(files =>
      Iterator.continually(files).takeWhile(_.hasNext).map(_.next.getPath.toString))
  }

  def withConf[T](settings: (String, Any)*)(body: => T): T = {
    val before = settings.map { case (key, _) => (key, spark.conf.getAll.get(key)) }
    settings.foreach { case (key, value) => spark.conf.set(key, value.toString) }
    try body
    finally before.foreach { case (key, value) => value.fold(spark.conf.unset(key))(spark.conf.set(key, _)) }
  }

  /** Runs `body` with the name of a new Hadoop catalog. */
  def withCatalog[T](warehouse: String, properties: (String, String)*)(body: String => T): T = {
    val name = unique("catalog")
    withConf(Env.hadoopCatalog(name, warehouse, properties: _*).toSeq: _*)(body(name))
  }

  def off[T](body: => T): T = withConf("spark.icekeel.enabled" -> false)(body)

  def watch(body: => Any): SqlTab = SqlTab.during(spark)(body)._2

  /** Sorted, and in a form that tells every two different values apart. */
  def rowsOf(frame: DataFrame): Seq[String] = frame.collect().toSeq.map(SqlSuite.render).sorted

  def assertNativeScans(tab: SqlTab)(implicit at: Location): Unit = {
    val scans = tab.nodes.filter(node => node.contains("BatchScan") || node.startsWith("IcekeelRewrite"))
    assert(scans.nonEmpty && scans.forall(_.contains("IcekeelScan(route=direct")), tab.text)
    assertStayedNative(tab)
  }

  /** For where iceberg-java cannot be the reference. */
  def nativeRows(frame: => DataFrame)(implicit at: Location): Seq[String] = {
    val (rows, tab) = SqlTab.during(spark)(rowsOf(frame))
    assertNativeScans(tab)
    rows
  }

  def checkFrame(frame: => DataFrame)(implicit at: Location): Seq[String] = {
    val rows = nativeRows(frame)
    assertEquals(rows, off(rowsOf(frame)))
    rows
  }

  def check(query: String)(implicit at: Location): Seq[String] = checkFrame(sql(query))

  /** Runs a write that must be native, with every byte sent by native storage. */
  def writeNatively(statement: String)(implicit at: Location): SqlTab = {
    val tab = watch(sql(statement))
    assert(tab.has("IcekeelWrite(route=direct") && tab.fallbacks.isEmpty, tab.text)
    assertStayedNative(tab)
    tab
  }

  private def assertStayedNative(tab: SqlTab)(implicit at: Location): Unit =
    if (!mayUseNet) assertEquals((tab.netUses, tab.bytesBridged), (0L, 0L))

  /** Returns the text of the one fallback that `body` shows. */
  def assertFallback(rules: String*)(body: => Any)(implicit at: Location): String = {
    val tab = watch(body)
    assertEquals(tab.fallbacks.map(SqlSuite.rulesOf), Seq(rules), tab.text)
    tab.fallbacks.head
  }

  def checkDeclined(rules: String*)(query: String)(implicit at: Location): String = {
    val expected = off(rowsOf(sql(query)))
    assert(expected.nonEmpty)
    assertFallback(rules: _*)(assertEquals(rowsOf(sql(query)), expected))
  }

  def explain(statement: String): String = sql(s"EXPLAIN $statement").head().getString(0)

  /** For a statement that cannot run here. */
  def assertExplainsFallback(rules: String*)(statement: String)(implicit at: Location): String = {
    val plan = explain(statement)
    assertEquals(SqlTab.fallbacksIn(plan).map(SqlSuite.rulesOf), Seq(rules), plan)
    plan
  }

  /** The failure of `body` and its causes. */
  def failureOf(body: => Any)(implicit at: Location): Seq[Throwable] =
    Iterator.iterate[Throwable](intercept[Exception](body))(_.getCause).takeWhile(_ != null).toSeq

  def assertMentions(text: String, parts: String*)(implicit at: Location): Unit =
    parts.foreach(part => assert(text.contains(part), s"'$part' is not in: $text"))

  def eventually(what: => String)(condition: => Boolean)(implicit at: Location): Unit = {
    val deadline = 60.seconds.fromNow
    while (!condition) if (deadline.isOverdue()) fail(what) else Thread.sleep(50)
  }

  /** Runs `statement` until `isUnderWay`, cancels it, and waits for its tasks to end. */
  def cancel(statement: => Any)(isUnderWay: => Boolean)(implicit at: Location): Unit = {
    val context = spark.sparkContext
    def runningTasks: Int = context.statusTracker.getExecutorInfos.map(_.numRunningTasks).sum
    val job = new FutureTask[Any](() => statement)
    new Thread(job).start()
    eventually("the statement never got under way")(job.isDone || runningTasks > 0 && isUnderWay)
    context.cancelAllJobs()
    assertMentions(failureOf(job.get).mkString, "cancel")
    // This takes both cores at once, so it ends only if the cancelled tasks have.
    val both = new FutureTask[Any](() =>
      context.parallelize(1 to 2, 2).barrier().mapPartitions(identity).count())
    new Thread(both).start()
    eventually("the cancelled tasks did not end")(both.isDone)
  }
}

object SqlSuite {
  private val counter = new AtomicInteger

  private val reports: mutable.Set[Report] = mutable.Set.empty

  /** By every Spark that this JVM has asked about. It starts none. */
  def netUses: Long = {
    reports ++= SparkSession.getDefaultSession.map(_.sparkContext).filterNot(_.isStopped).map(Report.of)
    reports.iterator.flatMap(_.netUses.value.values).map(_.uses).sum
  }

  private val Parts = Map(
    "VariantVal" -> Seq("getMetadata", "getValue"),
    "Geometry" -> Seq("getSrid", "getBytes"),
    "Geography" -> Seq("getSrid", "getBytes"))

  def rulesOf(fallback: String): Seq[String] =
    fallback.stripPrefix("IcekeelFallback[").split("; ").toSeq.map(_.takeWhile(_ != ':'))

  def render(value: Any): String = value match {
    case row: Row => row.toSeq.map(render).mkString("(", ", ", ")")
    case bytes: Array[Byte] => "0x" + Hex.encodeHexString(bytes)
    case map: collection.Map[_, _] =>
      map.toSeq.map { case (k, v) => s"${render(k)}: ${render(v)}" }.sorted.mkString("{", ", ", "}")
    case items: Iterable[_] => items.map(render).mkString("[", ", ", "]")
    case text: String => s"'$text'"
    // By name, since not every Spark line has these classes.
    case _ if value != null && Parts.contains(value.getClass.getSimpleName) =>
      Parts(value.getClass.getSimpleName)
        .map(part => render(value.getClass.getMethod(part).invoke(value)))
        .mkString(" ")
    case other => String.valueOf(other)
  }
}
