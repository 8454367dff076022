package io.icekeel.storage

import java.net.{ServerSocket, URI}
import java.net.http.{HttpClient, HttpRequest, HttpResponse}

import scala.util.{Try, Using}

import io.icekeel.dev.StockSpark
import io.icekeel.support.{Env, StorageSuite, TcpProxy}

/** Against moto, on loopback. Every client is given its endpoint and its keys. */
class S3Suite extends StorageSuite {
  private val Secret = "hunter2hunter2"
  private val port = Using.resource(new ServerSocket(0))(_.getLocalPort)

  private lazy val server = {
    val process = new ProcessBuilder("python3", "-m", "moto.server", "-H", "127.0.0.1", "-p", port.toString)
    process.environment.put("PYTHONPATH", StockSpark.exported("ICEKEEL_PYTHON_TOOLS"))
    process.redirectErrorStream(true).redirectOutput(Env.scratch().resolve("moto.log").toFile).start()
  }

  private lazy val proxy = new TcpProxy(() => port, "partNumber=")

  private def endpoint = s"http://127.0.0.1:${proxy.port}"

  private def request(method: String, path: String): String = {
    val call = HttpRequest
      .newBuilder(URI.create(s"http://127.0.0.1:$port/$path"))
      .header("Authorization", "AWS4-HMAC-SHA256 Credential=tester/20260101/us-east-1/s3/aws4_request")
      .method(method, HttpRequest.BodyPublishers.noBody)
    val response = HttpClient.newBuilder
      .version(HttpClient.Version.HTTP_1_1)
      .build
      .send(call.build, HttpResponse.BodyHandlers.ofString)
    assertEquals(response.statusCode, 200, response.body)
    response.body
  }

  override def beforeAll(): Unit =
    eventually("moto did not start")(server.isAlive && Try(request("PUT", "lake")).isSuccess)

  override def afterAll(): Unit = {
    proxy.close()
    server.destroy()
  }

  private def withFileIo(more: (String, String)*)(body: String => Unit): Unit = {
    val properties = Seq(
      "io-impl" -> "org.apache.iceberg.io.ResolvingFileIO",
      "s3.endpoint" -> endpoint,
      "s3.path-style-access" -> "true",
      "s3.access-key-id" -> "tester",
      "s3.secret-access-key" -> Secret,
      "client.region" -> "us-east-1"
    )
    withCatalog(s"${Env.hdfs.uri}/warehouse", properties ++ more: _*)(body)
  }

  private def withS3a(more: (String, String)*)(body: String => Unit): Unit = {
    val settings = Seq(
      "endpoint" -> endpoint,
      "endpoint.region" -> "us-east-1",
      "path.style.access" -> "true",
      "aws.credentials.provider" -> "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
      "access.key" -> "tester",
      "secret.key" -> Secret,
      "buffer.dir" -> Env.scratch().toString
    ) ++ more
    withCatalog(
      s"${Env.hdfs.uri}/warehouse",
      settings.map { case (key, value) => (s"hadoop.fs.s3a.$key", value) }: _*)(body)
  }

  private def at(scheme: String, folder: String = unique("data")) =
    "write.data.path" -> s"$scheme://lake/$folder"

  test("s3, by the catalog's properties, with awkward partition values") {
    withFileIo() { catalog =>
      assert(!explain(digest(roundTrip(catalog)(at("s3")))).contains(Secret))
      val table = create("p string", "PARTITIONED BY (p)", catalog)(at("s3"))
      writeNatively(s"INSERT INTO $table VALUES ('a b+c'), ('é/?#%20&=')")
      assertEquals(check(s"SELECT * FROM $table").size, 2)
    }
  }

  test("s3a, by Hadoop's settings, of which a bucket's own win") {
    withS3a()(roundTrip(_)(at("s3a")))
    withS3a("endpoint" -> "http://127.0.0.1:1", "bucket.lake.endpoint" -> endpoint)(roundTrip(_)(at("s3a")))
  }

  test("a setting or a key that only Java's client understands means the bridge") {
    withFileIo("s3.write.tags.team" -> "etl")(roundTrip(_, "bridge", "knows s3.write.tags.team")(at("s3")))
    withS3a("acl.default" -> "Private")(roundTrip(_, "bridge", "knows fs.s3a.acl.default")(at("s3a")))
    withFileIo() { catalog =>
      val table = create(Columns, catalog = catalog)(at("s3", "odd /x"))
      assertRoute("direct", "bridge")(watch(sql(s"INSERT INTO $table ${randomRows()}")))
      assertRoute("direct", "bridge")(readBack(table))
    }
  }

  test("a large file goes in parts, and a failed upload is aborted") {
    withFileIo("s3.session-token" -> "session") { catalog =>
      val (folder, rows) = (unique("data"), 280000)
      val table = create(Columns, catalog = catalog)(at("s3", folder))
      val overwrite = s"INSERT OVERWRITE $table ${randomRows(rows)}"
      def objects = request("GET", s"lake?prefix=$folder/").split("<Key>").length - 1
      val partsBefore = proxy.requests.get
      writeNatively(overwrite)
      assertEquals(proxy.requests.get - partsBefore, 3)
      assertRoute("direct", "direct")(readBack(table, rows))

      proxy.loseReplyTo("partNumber=2")
      val failure = withConf("spark.icekeel.storage.route" -> "direct")(failureOf(sql(overwrite))).mkString
      assert(failure.contains(s"s3://lake/$folder") && !failure.contains(Secret), failure)
      assertEquals((objects, request("GET", "lake?uploads").contains("<Upload>")), (1, false))

      proxy.loseReplyTo("partNumber=2")
      assertEquals(watch(sql(overwrite)).filesResent, 1L)
      assertEquals((objects, request("GET", "lake?uploads").contains("<Upload>")), (2, false))
      assertRoute("direct", "direct")(readBack(table, rows))
    }
  }

  test("a missing object is named") {
    withFileIo() { catalog =>
      val table = roundTrip(catalog)(at("s3"))
      val file = dataFiles(table).head.location
      iceberg(table).io.deleteFile(file)
      assertEquals(failureOf(sql(digest(table)).collect()).last.getMessage, s"$file: the file does not exist")
    }
  }
}
