package io.icekeel.rollout

import java.nio.charset.StandardCharsets.ISO_8859_1
import java.nio.file.{Files, Path}
import java.util.concurrent.TimeUnit
import java.util.zip.ZipFile

import scala.jdk.CollectionConverters._
import scala.util.Using

import io.icekeel.jni.{Native, NativeLibrary}
import io.icekeel.spark.SparkLine
import io.icekeel.support.Env

/** Loads the library from the directory named, uses it, and prints why it cannot. */
object LoadLibrary {

  /** Task threads come and go, and a new one can get the stack, and so the id, of the one that loaded it. */
  def main(args: Array[String]): Unit = {
    onNewThread(NativeLibrary.load(args(0)))
    val failure = NativeLibrary.load(args(0))
    if (!failure.isPresent) (1 to 20).foreach(_ => onNewThread(Native.storageSchemes()))
    print(failure.orElse("loaded"))
  }

  private def onNewThread(work: => Any): Unit = {
    val thread = new Thread(() => { val _ = work })
    thread.start()
    thread.join()
    // The system frees a thread's stack only after Java has seen it end.
    Thread.sleep(20)
  }
}

class LibrarySuite extends munit.FunSuite {
  private val resource = s"io/icekeel/native/linux-${System.getProperty("os.arch")}/libicekeel.so"

  private def library: String =
    Using.resource(getClass.getResourceAsStream("/" + resource))(in =>
      new String(in.readAllBytes, ISO_8859_1))

  private def start(directory: Path, classPathFirst: Path*): Process = {
    val classPath = (classPathFirst :+ System.getProperty("java.class.path")).mkString(":")
    new ProcessBuilder(
      "java",
      "-cp",
      classPath,
      classOf[LibrarySuite].getPackageName + ".LoadLibrary",
      directory.toString)
      .redirectError(ProcessBuilder.Redirect.DISCARD)
      .start()
  }

  private def outputOf(process: Process): String =
    try {
      assert(process.waitFor(2, TimeUnit.MINUTES))
      new String(process.getInputStream.readAllBytes)
    } finally process.destroyForcibly()

  test("the jar's bytecode is for the oldest Java that its Spark runs on") {
    val versions = Using.resource(new ZipFile(sys.env("ICEKEEL_JAR"))) { jar =>
      val classes = jar.entries.asScala.filter(_.getName.endsWith(".class"))
      classes.map(entry => Using.resource(jar.getInputStream(entry))(_.readNBytes(8).last - 44)).toSet
    }
    assertEquals(versions.max, if (SparkLine.Name.startsWith("3.")) 8 else 17)
  }

  test("the library needs no glibc newer than 2.17") {
    assertEquals("\u0000GLIBC_2\\.(\\d+)".r.findAllMatchIn(library).map(_.group(1).toInt).max, 17)
  }

  test("several processes load it from one directory at once, on threads that end, and leave nothing there") {
    val directory = Env.scratch()
    assertEquals(Seq.fill(4)(start(directory)).map(outputOf), Seq.fill(4)("loaded"))
    assertEquals(directory.toFile.list().toSeq, Nil)
  }

  test("a library of another version is refused") {
    val other = Env.scratch()
    Files.createDirectories(other.resolve(resource).getParent)
    Files.write(
      other.resolve(resource),
      library.replaceAll("Icekeel \\d\\.", "Icekeel 9.").getBytes(ISO_8859_1))
    val output = outputOf(start(Env.scratch(), other))
    assert(
      output.matches(".*the jar is Icekeel \\S+ and the library that it found is Icekeel 9\\..*"),
      output)
  }
}
