package io.icekeel.gate

import io.icekeel.iceberg.Iceberg
import io.icekeel.spark.{Linkage, SparkBuild}
import io.icekeel.storage.Secrets

/** Uses a class that `BuildsSuite` hides. */
private final class NeedsSecrets {
  def text: String = Secrets.hide("")
}

class BuildsSuite extends munit.FunSuite {
  test("a version is read as vendors spell it") {
    val versions = Map(
      "1.5.2.7.3.1.0-197" -> Some(5),
      "1.10.0-amzn-0" -> Some(10),
      "1.6.1+e.3" -> Some(6),
      "1.12" -> Some(12),
      "apache-iceberg-1.9.0-rc2" -> Some(9),
      "11.5.0" -> None,
      "0.14.1" -> None,
      "unspecified" -> None
    )
    for ((version, minor) <- versions) assertEquals(Iceberg.minorOf(version), minor, version)
  }

  test("this Spark has all that the jar uses") {
    assertEquals(SparkBuild.firstMissing, None)
  }

  test("a member that a build lacks is found before it is used") {
    val root = classOf[NeedsSecrets].getName
    val lacking = new ClassLoader(getClass.getClassLoader) {
      override def loadClass(name: String, resolve: Boolean): Class[_] =
        if (name.startsWith("io.icekeel.storage")) throw new ClassNotFoundException(name)
        else if (name != root) super.loadClass(name, resolve)
        else
          Option[Class[_]](findLoadedClass(name)).getOrElse {
            val bytes = getResourceAsStream(name.replace('.', '/') + ".class").readAllBytes
            defineClass(name, bytes, 0, bytes.length)
          }
    }
    def missing(from: Class[_]) = Linkage.firstMissing(from, root, "io.icekeel.storage")
    assertEquals(missing(classOf[NeedsSecrets]), None)
    assert(missing(lacking.loadClass(root)).exists(_.startsWith("io.icekeel.storage.Secrets")))
  }
}
