package io.icekeel.dev

import java.io.File
import java.nio.charset.StandardCharsets.UTF_8
import java.nio.file.{Files, Path, Paths}
import java.util.Properties

import scala.io.Source
import scala.jdk.CollectionConverters._
import scala.util.Using

import io.icekeel.dev.StockSpark.exported
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.security.UserGroupInformation

/** Runs `dev/secure-cluster` in a JVM of its own, and turns Kerberos on in this one. `arguments` go to it. */
final class Realm(arguments: String*) extends AutoCloseable {
  val directory: Path = Paths.get(exported("KRB5_CONFIG")).getParent
  val ticketCache: Path = Paths.get(exported("KRB5CCNAME").stripPrefix("FILE:"))
  val tokenFile: Path = Paths.get(exported("HADOOP_TOKEN_FILE_LOCATION"))

  private val log: Path = directory.resolve("servers.log")

  private val servers: Process = {
    val classPath = s"${exported("SECURE_CLUSTER_LIBS")}/*"
    val source = new File("dev/secure-cluster/SecureCluster.java").getAbsolutePath
    val options = s"@${new File("dev/jvm.options").getAbsolutePath}"
    val command =
      Seq("java", options, "-cp", classPath, source, directory.toString) ++ arguments
    val process = new ProcessBuilder(command.asJava)
    Seq("KRB5CCNAME", "HADOOP_TOKEN_FILE_LOCATION").foreach(process.environment.remove)
    process.directory(directory.toFile).redirectError(log.toFile).start()
  }

  private val output: Iterator[String] = Source.fromInputStream(servers.getInputStream).getLines()
  if (!output.contains("ready"))
    sys.error(s"The servers did not start:\n${new String(Files.readAllBytes(log), UTF_8).takeRight(5000)}")
  // A full pipe would freeze them.
  new Thread(() => output.foreach(_ => ())).start()

  /** The URI of each HDFS cluster, by its name in `SecureCluster.java`. */
  val clusters: Map[String, String] =
    Using.resource(Files.newBufferedReader(directory.resolve("clusters.properties"))) { in =>
      val properties = new Properties
      properties.load(in)
      properties.asScala.toMap
    }

  val clientSettings: Map[String, String] = {
    val conf = new Configuration(false)
    conf.addResource(directory.resolve("conf/core-site.xml").toUri.toURL)
    conf.asScala.map(entry => (entry.getKey, entry.getValue)).toMap
  }

  val conf: Configuration = new Configuration
  clientSettings.foreach { case (key, value) => conf.set(key, value) }
  System.setProperty("java.security.krb5.conf", exported("KRB5_CONFIG"))
  UserGroupInformation.setConfiguration(conf)

  def fillTicketCache(): Unit = Files.copy(directory.resolve("alice.tickets"), ticketCache): Unit

  def keytab(user: String): String = directory.resolve(s"$user.keytab").toString

  def login(user: String): UserGroupInformation =
    UserGroupInformation.loginUserFromKeytabAndReturnUGI(s"$user@EXAMPLE.COM", keytab(user))

  override def close(): Unit = {
    servers.getOutputStream.close()
    servers.waitFor()
  }
}
