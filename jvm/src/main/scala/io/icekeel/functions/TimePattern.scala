package io.icekeel.functions

import scala.collection.compat._
import scala.util.matching.Regex

import org.apache.spark.sql.internal.SQLConf

/** Spark's patterns for printing times, as chrono's. */
private object TimePattern {
  val OfDate: String = "%Y-%m-%d"

  /** The library drops the zeros that end this fraction, as a cast does. */
  val OfTimestamp: String = s"$OfDate %H:%M:%S%.6f"

  private val Fields: Map[String, String] =
    Map(
      "yyyy" -> "%Y",
      "yy" -> "%y",
      "DDD" -> "%j",
      "SSS" -> "%3f",
      "SSSSSS" -> "%6f",
      "SSSSSSSSS" -> "%9f") ++
      Seq("M" -> "m", "d" -> "d", "H" -> "H", "m" -> "M", "s" -> "S").flatMap { case (spark, chrono) =>
        Seq(spark -> s"%-$chrono", spark * 2 -> s"%$chrono")
      }

  /** Quoted text, a run of one letter, or any other character. */
  private val Token: Regex = """(?s)'[^']+'(?!')|([A-Za-z])\1*|.""".r
  private val Reserved: String = "'[]{}#"

  /** Spark then prints by the Julian calendar. */
  def isLegacy: Boolean =
    SQLConf.get.getConfString(SQLConf.LEGACY_TIME_PARSER_POLICY.key).trim.equalsIgnoreCase("legacy")

  def translate(pattern: String): Option[String] = {
    val parts = Token.findAllIn(pattern).toList.map {
      case quoted if quoted.length > 2 && quoted.head == '\'' => Some(quoted.tail.init.replace("%", "%%"))
      case letters if letters.head < 0x80 && letters.head.isLetter => Fields.get(letters)
      case other => Option.unless(Reserved.contains(other))(other.replace("%", "%%"))
    }
    Option.when(parts.nonEmpty && parts.forall(_.nonEmpty))(parts.flatten.mkString)
  }
}
