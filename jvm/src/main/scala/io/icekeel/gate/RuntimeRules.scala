package io.icekeel.gate

import scala.collection.compat._

import io.icekeel.iceberg.{Facts, Iceberg}
import io.icekeel.spark.{SparkBuild, SparkLine}
import io.icekeel.storage.Secrets

/** Whether this jar can work in this JVM at all. */
object RuntimeRules {
  val SparkVersion: Rule[String] = Rule("spark-version", "The jar is for another line of Spark.") { version =>
    Option.unless(version.startsWith(SparkLine.Name + "."))(
      s"this jar is for Spark ${SparkLine.Name} and this is Spark $version, so use the Icekeel jar for your Spark")
  }

  private val icebergLines: String = s"1.${Iceberg.SupportedMinors.head} to 1.${Iceberg.SupportedMinors.last}"

  val IcebergVersion: Rule[String] = Rule("iceberg-version", s"Iceberg is not $icebergLines.") { version =>
    Option.unless(Iceberg.minorOf(version).exists(Iceberg.SupportedMinors.contains(_)))(
      s"this is Iceberg $version, so use Iceberg $icebergLines or an Icekeel that supports yours")
  }

  val VendorBuild: Rule[Option[String]] = Rule(
    "vendor-build",
    "This build of Spark or Iceberg lacks a class or a member that Apache's release has and Icekeel uses."
  )(_.map(missing =>
    s"this build differs from Apache's release in $missing, so use Apache's jar or report the build to Icekeel"))

  /** Why this jar cannot work with this Spark, if it cannot. */
  def ofSpark: Option[Reason] = SparkVersion(SparkLine.runningVersion).orElse(VendorBuild(SparkBuild.missing))

  val NativeLibrary: Rule[Subject[Facts]] = Rule(
    "native-library",
    "The native library does not load on the driver. An executor that cannot load it logs the cause once " +
      "and runs its tasks on iceberg-java."
  ) {
    _.library.failure.map { cause =>
      s"the native library did not load ($cause), so use a jar built for this host or set " +
        "spark.icekeel.library.directory to a directory that allows execution"
    }
  }

  val UnknownFact: Rule[Throwable] =
    Rule("unknown-fact", "Something that another rule needs could not be found out.") { error =>
      val cause = Secrets.hide(error.toString.linesIterator.next())
      Some(s"a check failed with $cause, so remove that cause or report it to Icekeel")
    }
}
