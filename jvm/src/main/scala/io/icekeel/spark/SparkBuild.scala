package io.icekeel.spark

import io.icekeel.Hooks

/** Whether the running build of our Spark line has all that we use. */
object SparkBuild {

  /** Looking takes about a second, so Apache's own releases, which are tested, are spared it. */
  lazy val missing: Option[String] =
    if (SparkLine.runningVersion.matches("""\d+\.\d+\.\d+""")) None else firstMissing

  def firstMissing: Option[String] =
    Linkage.firstMissing(Hooks.getClass, "io.icekeel", "org.apache.spark")
}
