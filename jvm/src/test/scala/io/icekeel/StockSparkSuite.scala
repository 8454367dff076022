package io.icekeel

import java.io.File
import java.nio.charset.StandardCharsets.ISO_8859_1
import java.nio.file.{Files, Path}

import scala.util.Using

import io.icekeel.dev.{RunSql, StockSpark}
import io.icekeel.dev.StockSpark.exported
import io.icekeel.support.{Data, Env, Jobs, SqlSuite}
import org.apache.hadoop.fs.{Path => HadoopPath}
import org.apache.hadoop.fs.permission.FsPermission
import org.apache.iceberg.IcebergBuild

/** The shipped jar in an unmodified `spark-submit`, which needs no JVM flag. The first test has none. */
class StockSparkSuite extends SqlSuite {
  private val (icekeelJar, icebergJar) = (exported("ICEKEEL_JAR"), exported("ICEBERG_JAR"))
  private val Executors = Map("spark.master" -> "local-cluster[1,2,1024]")

  /** The suites need Java 11, but the jobs that they submit can run on Java 8. */
  private val jobJava: Option[String] = sys.env.get("JOB_JAVA_HOME").filter(_.nonEmpty)

  private def onJobJava(process: ProcessBuilder): ProcessBuilder = {
    jobJava.foreach(process.environment.put("JAVA_HOME", _))
    process
  }

  private def variant = if (isSpark4) "parse_json('[1]')" else "'none'"

  private lazy val nested = createAs(
    s"SELECT id, array(named_struct('s', string(id))) AS l, map('k', id) AS m, $variant AS v FROM range(0, 4, 1, 2)")(
    "format-version" -> latestFormat)

  /**
   * Writes a table, copies it and reads both it and a nested one. Returns the copy's name and the output. The
   * job never stops Spark, and its JVM must exit all the same.
   */
  private def submit(
      jars: Seq[String],
      settings: Map[String, String],
      directory: Path = Env.scratch(),
      environment: Map[String, String] = Map.empty): (String, String) = {
    val (first, copy) = (unique("lake.stock.t"), unique("lake.stock.t"))
    Env.fs.mkdirs(new HadoopPath("/warehouse/stock"))
    Env.fs.setPermission(new HadoopPath("/warehouse/stock"), new FsPermission("777"))
    val reads = Seq(
      s"SELECT count(*), sum(hash(*)) FROM $copy",
      s"SELECT to_json(collect_list(r)) FROM (SELECT struct(*, input_file_name() AS f) AS r FROM $nested ORDER BY id)"
    )
    val statements = Seq(
      s"CREATE TABLE $first USING iceberg AS ${Data.primitives(300)}",
      s"CREATE TABLE $copy USING iceberg AS TABLE $first") ++ reads
    val process = StockSpark.submit(
      RunSql,
      jars,
      StockSpark.icebergSettings(s"${Env.hdfs.uri}/warehouse") ++ settings,
      statements: _*)
    environment.foreach { case (key, value) =>
      process.environment.put(key, value)
    }
    val output = Jobs.outputOf(onJobJava(process), directory)
    assertEquals(check(s"SELECT * FROM $copy"), rowsOf(sql(Data.primitives(300))))
    reads.foreach(read => assertMentions(output, off(sql(read).head().toString)))
    (copy, output)
  }

  private def writerOf(table: String): String =
    Data.writerOf(dataFiles(table).head.location)

  private def assertNative(copy: String, output: String): Unit = {
    assertMentions(
      output,
      "IcekeelScan(route=direct, location=hdfs://",
      "IcekeelWrite(route=direct, location=hdfs://")
    assert(!output.contains("IcekeelFallback") && !output.contains("bridge route"), output)
    assertEquals(writerOf(copy), "Icekeel")
  }

  test("--jars and spark.plugins are enough, and files belong to the job's user") {
    val hadoop = Map("dfs.replication" -> "1", "fs.permissions.umask-mode" -> "002")
    val xml = hadoop.map { case (key, value) =>
      s"<property><name>$key</name><value>$value</value></property>"
    }
    val confDir = Env.scratch()
    Files.writeString(
      confDir.resolve("core-site.xml"),
      xml.mkString("<configuration>", "", "</configuration>"))
    Files.copy(confDir.resolve("core-site.xml"), confDir.resolve("hdfs-site.xml"))
    val environment =
      Map("HADOOP_USER_NAME" -> "analyst", "HADOOP_CONF_DIR" -> confDir.toString, "JDK_JAVA_OPTIONS" -> "")
    val (copy, output) = submit(
      Seq(icebergJar, icekeelJar),
      StockSpark.Plugin + ("spark.hadoop.dfs.blocksize" -> "256m"),
      environment = environment)
    assertNative(copy, output)
    val status = Env.fs.getFileStatus(new HadoopPath(dataFiles(copy).head.location))
    assertEquals(
      (status.getOwner, status.getPermission.toString, status.getReplication.toInt, status.getBlockSize),
      ("analyst", "rw-rw-r--", 1, 256L << 20))
  }

  test("on separate executors, with our jar on the class path and Iceberg on --jars") {
    val settings = Executors ++ Map(
      "spark.sql.extensions" -> "io.icekeel.IcekeelExtensions",
      "spark.driver.extraClassPath" -> icekeelJar,
      "spark.executor.extraClassPath" -> icekeelJar)
    (assertNative _).tupled(submit(Seq(icebergJar), settings))
  }

  test("the bridge's threads do not keep a finished job alive") {
    val (copy, output) =
      submit(Seq(icebergJar, icekeelJar), StockSpark.Plugin + ("spark.icekeel.storage.route" -> "bridge"))
    assertMentions(output, "IcekeelScan(route=bridge", "IcekeelWrite(route=bridge")
    assertEquals(writerOf(copy), "Icekeel")
  }

  test("a library that does not load gives a named fallback and one log line") {
    val (copy, output) = submit(
      Seq(icebergJar, icekeelJar),
      StockSpark.Plugin + ("spark.icekeel.library.directory" -> "missing"))
    assertMentions(output, "IcekeelFallback[native-library: ", "NoSuchFileException")
    assertEquals(output.linesIterator.count(_.contains(" WARN ")), 1, output)
    assertEquals(writerOf(copy), "parquet-mr")
  }

  test("an executor that cannot load the library runs its tasks on iceberg-java") {
    // Only the driver's working directory has this folder.
    val directory = Files.createDirectory(Env.scratch().resolve("unpacked")).getParent
    val (copy, output) = submit(
      Seq(icebergJar, icekeelJar),
      StockSpark.Plugin ++ Executors + ("spark.icekeel.library.directory" -> "unpacked"),
      directory)
    assertMentions(output, "IcekeelScan", "IcekeelBatchHandoff")
    assertEquals(writerOf(copy), "parquet-mr")
  }

  test("the jar of another line leaves the work to iceberg-java, with one log line") {
    val others = new File(icekeelJar).getParentFile.listFiles
      .map(_.toString)
      .filter(jar => jar.endsWith(".jar") && jar != icekeelJar)
    assume(others.nonEmpty, "`make jar` builds the other lines")
    for (jar <- others) {
      val (copy, output) = submit(Seq(icebergJar, jar), StockSpark.Plugin)
      assertMentions(output, "[spark-version: this jar is for Spark ")
      assertEquals(output.linesIterator.count(_.contains(" WARN ")), 1, output)
      assertEquals(writerOf(copy), "parquet-mr")
    }
  }

  /** A directory that, first on the class path, makes Iceberg give this version. */
  private def icebergBuild(version: String): Path = {
    val build = Env.scratch()
    val properties =
      Seq(
        "git.commit.id=0",
        "git.commit.id.abbrev=0",
        "git.branch=main",
        "git.tags=",
        s"git.build.version=$version")
    Files.writeString(build.resolve("iceberg-build.properties"), properties.mkString("\n")).getParent
  }

  private def submitWith(first: Path): (String, String) =
    submit(Seq(icekeelJar), StockSpark.Plugin + ("spark.driver.extraClassPath" -> s"$first:$icebergJar"))

  private def assertDeclined(build: Path, reason: String): Unit = {
    val (copy, output) = submitWith(build)
    assertMentions(output, s"IcekeelFallback[$reason")
    assertEquals(output.linesIterator.count(_.contains(" WARN ")), 1, output)
    assertEquals(writerOf(copy), "parquet-mr")
  }

  test("an Iceberg of another version gives a named fallback and one log line") {
    assertDeclined(icebergBuild("1.99.0"), "iceberg-version: this is Iceberg 1.99.0")
  }

  test("a vendor's versions of Spark and Iceberg are understood") {
    val build = icebergBuild(s"${IcebergBuild.version}.7.3.1.0-197")
    Files.writeString(build.resolve("spark-version-info.properties"), s"version=${spark.version}.7.3.1.0-197")
    (assertNative _).tupled(submitWith(build))
  }

  test("a vendor's build whose writers have other fields falls back before any task") {
    val (build, name) = (Env.scratch(), "org/apache/iceberg/spark/source/SparkWrite$WriterFactory.class")
    val stock =
      Using.resource(getClass.getResourceAsStream("/" + name))(in => new String(in.readAllBytes, ISO_8859_1))
    Files.createDirectories(build.resolve(name).getParent)
    Files.writeString(build.resolve(name), stock.replace("targetFileSize", "vendorFileSize"), ISO_8859_1)
    assertDeclined(
      build,
      "vendor-build: this build differs from Apache's release in " + name
        .replace('/', '.')
        .replace("class", "targetFileSize"))
  }

  test("the main job's other statements are native on the Java that is asked for") {
    val (table, twin) = (unique("lake.stock.t"), unique("lake.stock.t"))
    def statements(name: String) = Seq(
      s"CREATE TABLE $name (id bigint, k bigint, s string) USING iceberg PARTITIONED BY (bucket(3, id))",
      s"INSERT INTO $name SELECT id, id % 7 AS k, string(id) AS s FROM range(999)",
      s"MERGE INTO $name t USING (SELECT id FROM range(990, 1010)) r ON t.id = r.id WHEN MATCHED THEN UPDATE SET s = 'old' " +
        "WHEN NOT MATCHED THEN INSERT (id, k, s) VALUES (r.id, 0, 'new')",
      s"ALTER TABLE $name SET TBLPROPERTIES ('write.delete.mode'='merge-on-read')",
      s"DELETE FROM $name WHERE id % 10 = 3",
      s"CALL lake.system.rewrite_data_files(table => '$name', strategy => 'sort', sort_order => 's', options => map('rewrite-all', 'true'))"
    )
    def query(name: String) =
      s"SELECT a.k, count(*), max(b.s) FROM $name a JOIN $name b ON a.k = b.id WHERE a.s != '5' GROUP BY 1"
    val version = "SELECT concat('Java ', reflect('java.lang.System', 'getProperty', 'java.home'))"
    val process = onJobJava(
      StockSpark.submit(RunSql, Jobs.jars, Jobs.settings, statements(table) :+ query(table) :+ version: _*))
    val output = Jobs.outputOf(process)
    byJava(statements(twin): _*)
    assertEquals(check(s"SELECT * FROM $table"), off(rowsOf(sql(s"SELECT * FROM $twin"))))
    assertMentions(output, off(sql(query(twin)).collect().map(_.toString).toSeq): _*)
    assertMentions(
      output,
      "IcekeelExchange",
      "IcekeelSort",
      "IcekeelJoin",
      "IcekeelAggregate",
      "[Java " + jobJava.getOrElse(""))
    assert(
      !output.contains("IcekeelFallback") && dataFiles(table).forall(file =>
        Data.writerOf(file.location) == "Icekeel"),
      output)
  }
}
