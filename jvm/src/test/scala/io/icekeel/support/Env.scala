package io.icekeel.support

import java.nio.file.{Files, Path}

import io.icekeel.dev.{HdfsCluster, StockSpark}
import org.apache.hadoop.fs.FileUtil
import org.apache.hadoop.hdfs.DistributedFileSystem
import org.apache.hadoop.hdfs.server.datanode.DataNodeTestUtils
import org.apache.iceberg.IcebergBuild
import org.apache.spark.sql.SparkSession

/** The cluster and the Spark that all suites share. */
object Env {

  /** Some tables of the public corpus name the default. */
  val Port: Int = sys.env.getOrElse("ICEKEEL_PORT", "20500").toInt

  private val root: Path = Files.createTempDirectory("icekeel-test-")
  sys.addShutdownHook(FileUtil.fullyDelete(root.toFile))

  def scratch(): Path = Files.createTempDirectory(root, "")

  lazy val hdfs: HdfsCluster = HdfsCluster.start(scratch(), Port)

  def fs: DistributedFileSystem = hdfs.mini.getFileSystem

  /** A file that is closed during `body` has a last block that the NameNode does not count as complete. */
  def withoutBlockReports[T](body: => T): T = {
    hdfs.mini.triggerBlockReports()
    hdfs.mini.getDataNodes.forEach(DataNodeTestUtils.pauseIBR(_))
    try body
    finally {
      hdfs.mini.getDataNodes.forEach(DataNodeTestUtils.resumeIBR(_))
      hdfs.mini.triggerHeartbeats()
    }
  }

  val UsualSlots: Int = 2

  private var slots: Int = UsualSlots
  private var hasUi: Boolean = false
  private var session: Option[SparkSession] = None
  private lazy val diskWarehouse: String = s"file:${scratch()}"

  /** Has Hadoop catalogs named `lake`, on HDFS, and `disk`, and a Hive metastore behind `spark_catalog`. */
  def spark: SparkSession = synchronized {
    if (session.isEmpty) session = Some(start())
    session.get
  }

  def useSlots(count: Int): Unit = use(count, hasUi)

  def useUi(isWanted: Boolean): Unit = use(slots, isWanted)

  /** A change takes a new Spark. The tables stay. */
  private def use(count: Int, withUi: Boolean): Unit = synchronized {
    if (count != slots || withUi != hasUi) {
      session.foreach(_.stop())
      session = None
      slots = count
      hasUi = withUi
    }
  }

  private def start(): SparkSession = {
    System.setProperty("derby.stream.error.file", root.resolve("derby.log").toString)
    val settings =
      hdfs.sparkSettings ++ StockSpark.icebergSettings(s"${hdfs.uri}/warehouse") ++ StockSpark.Plugin ++
        hadoopCatalog("disk", diskWarehouse) ++ Map(
          "spark.hadoop.fs.defaultFS" -> hdfs.uri,
          "spark.sql.catalog.lake.cache-enabled" -> "false",
          "spark.sql.catalog.spark_catalog" -> "org.apache.iceberg.spark.SparkSessionCatalog",
          "spark.sql.catalog.spark_catalog.type" -> "hive",
          "spark.sql.warehouse.dir" -> s"${hdfs.uri}/hive",
          "spark.hadoop.javax.jdo.option.ConnectionURL" -> "jdbc:derby:memory:metastore;create=true",
          "spark.hadoop.datanucleus.schema.autoCreateAll" -> "true",
          "spark.hadoop.hive.metastore.schema.verification" -> "false",
          "spark.hadoop.iceberg.engine.hive.lock-enabled" -> "false",
          // Its cache keeps keys in their old type after a promotion, and Java then returns deleted rows.
          "spark.sql.iceberg.executor-cache.delete-files.enabled" -> "false",
          // Before Iceberg 1.10 the cache has only this switch.
          "spark.sql.iceberg.executor-cache.enabled" -> (IcebergBuild.version
            .matches("1\\.1\\d\\..*"))
            .toString,
          "spark.ui.enabled" -> hasUi.toString,
          "spark.ui.port" -> "0",
          "spark.sql.shuffle.partitions" -> "2",
          // These three are the defaults from Spark 4 on.
          "spark.sql.ansi.enabled" -> "true",
          "spark.sql.parquet.datetimeRebaseModeInRead" -> "CORRECTED",
          "spark.sql.parquet.int96RebaseModeInWrite" -> "CORRECTED",
          "spark.sql.session.timeZone" -> "UTC",
          "spark.sql.datetime.java8API.enabled" -> "true",
          "spark.sql.geospatial.enabled" -> "true"
        )
    SparkSession.builder().master(s"local[$slots]").config(settings).enableHiveSupport().getOrCreate()
  }

  def hadoopCatalog(name: String, warehouse: String, properties: (String, String)*): Map[String, String] =
    catalog(name, Seq("type" -> "hadoop", "warehouse" -> warehouse) ++ properties: _*)

  def catalog(name: String, properties: (String, String)*): Map[String, String] =
    (("cache-enabled" -> "false") +: properties).map { case (key, value) =>
      (s"spark.sql.catalog.$name.$key", value)
    }.toMap +
      (s"spark.sql.catalog.$name" -> "org.apache.iceberg.spark.SparkCatalog")
}
