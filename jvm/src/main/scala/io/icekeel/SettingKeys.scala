package io.icekeel

import java.util.{Locale, WeakHashMap}

import scala.collection.mutable

import io.icekeel.memory.MemorySettings
import io.icekeel.report.Report
import io.icekeel.spark.SparkInternals
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.unsafe.types.UTF8String
import org.slf4j.LoggerFactory

/** Makes our settings known to Spark, and sees to keys that are not spelt as ours are. */
object SettingKeys {
  private val byLowerCase: Map[String, String] =
    Settings.all.map(setting => (lower(setting.key), setting.key)).toMap

  /** For each session, the value that was last copied from each key in another letter case. */
  private val copied: WeakHashMap[SQLConf, mutable.Map[String, String]] = new WeakHashMap
  private val warned: mutable.Set[String] = mutable.Set.empty

  def declare(): Unit = for (setting <- Settings.all)
    SparkInternals.declareSetting(
      setting.key,
      setting.default,
      setting.doc.replaceAll("""\[(.*?)]\(.*?\)""", "$1"))

  /** Call it before a statement's settings are read. */
  def reconcile(conf: SQLConf): Unit = {
    val all = conf.getAllConfs
    val odd = all.keys.filter(key =>
      key.regionMatches(true, 0, Settings.Prefix, 0, Settings.Prefix.length) && !byLowerCase
        .get(lower(key))
        .contains(key))
    val (miscased, unknown) = odd.partition(key => byLowerCase.contains(lower(key)))
    synchronized {
      unknown.filter(key => key != MemorySettings.RefusesOneIn && warned.add(key)).foreach(warn)
      val earlier = copied.computeIfAbsent(conf, _ => mutable.Map.empty)
      for (key <- miscased.toSet ++ earlier.keySet) follow(conf, all, key, earlier)
    }
  }

  /** Whichever of the two spellings was last set, or unset, counts. */
  private def follow(
      conf: SQLConf,
      all: Map[String, String],
      key: String,
      earlier: mutable.Map[String, String]): Unit = {
    val real = byLowerCase(lower(key))
    all.get(key) match {
      case Some(value) if !earlier.get(key).contains(value) =>
        conf.setConfString(real, value)
        earlier(key) = value
      case Some(value) if all.get(real).contains(value) =>
      case _ =>
        conf.unsetConf(if (all.get(real) == earlier.remove(key)) real else key)
    }
  }

  private def warn(key: String): Unit = {
    val typed = UTF8String.fromString(lower(key))
    val nearest = byLowerCase.minBy { case (known, _) =>
      typed.levenshteinDistance(UTF8String.fromString(known))
    }
    LoggerFactory
      .getLogger(getClass)
      .warn(s"Icekeel has no setting ${Report.shown(key)} and ignores it. The nearest is ${nearest._2}.")
  }

  private def lower(key: String): String = key.toLowerCase(Locale.ROOT)
}
