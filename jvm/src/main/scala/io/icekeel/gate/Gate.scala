package io.icekeel.gate

import java.util.concurrent.ConcurrentHashMap

import scala.util.control.NonFatal

import io.icekeel.{IcekeelException, Settings}
import io.icekeel.jni.Library
import io.icekeel.iceberg.{Facts, Iceberg, ScanFacts}
import io.icekeel.storage.RoutePolicy
import org.apache.spark.sql.connector.read.{InputPartition, Scan}
import org.apache.spark.sql.internal.SQLConf
import org.slf4j.LoggerFactory

/** Decides, under one statement's settings, whether a scan or a write runs natively. */
final class Gate(conf: SQLConf) {
  import Gate._

  private val library: Library = Library(Settings.LibraryDirectory.get(conf))
  private val policy: RoutePolicy = RoutePolicy(conf)

  def scan(scan: Scan, partitions: Option[Seq[InputPartition]]): Either[Fallback, Subject[ScanFacts]] =
    decide[Subject[ScanFacts]](scan, _ => CommonRules) { iceberg =>
      val facts = iceberg.scanFacts(scan, partitions)
      new Subject(facts, catalogOf(facts), library, policy)
    }

  /** `write` is a `Write` or a `StreamingWrite`. */
  def write(write: AnyRef): Either[Fallback, WriteSubject] =
    decide[WriteSubject](
      write,
      subject => if (subject.facts.writesOnlyDeletes) Nil else CommonRules ++ WriteRules.all) { iceberg =>
      val facts = iceberg.writeFacts(write)
      new WriteSubject(facts, catalogOf(facts), library, policy)
    }

  /** A table's name starts with its catalog's. Not every catalog hands its properties to its `FileIO`. */
  private def catalogOf(facts: Facts): Map[String, String] = {
    val prefix = s"spark.sql.catalog.${facts.table.name.takeWhile(_ != '.')}."
    conf.getAllConfs.collect {
      case (key, value) if key.startsWith(prefix) => (key.stripPrefix(prefix), value)
    }
  }

  private def decide[S <: Subject[Facts]](source: AnyRef, rules: S => Seq[Rule[S]])(
      examine: Iceberg => S): Either[Fallback, S] = {
    val builds = RuntimeRules.ofSpark
      .orElse(attempt(RuntimeRules.IcebergVersion(Iceberg.versionOf(source))).merge)
      .orElse(attempt(RuntimeRules.VendorBuild(Iceberg.of(source).missingInternal)).merge)
    builds.foreach(logOnce)
    val verdict = for {
      _ <- builds.map(reason => Fallback(UnknownTable, Seq(reason))).toLeft(())
      subject <- attempt(examine(Iceberg.of(source))).left.map(unknown =>
        Fallback(UnknownTable, unknown.toSeq))
      table = subject.facts.table
      _ <- TableRules
        .TableDisabled(subject)
        .map(off => Fallback(table.name, Seq(off), exempt = true))
        .toLeft(())
      reasons = rules(subject).flatMap(rule => attempt(rule(subject)).merge).distinct
      _ <- Either.cond(reasons.isEmpty, (), Fallback(table.name, reasons, table.isMetadataTable))
    } yield subject
    val isStrict = Settings.Strict.get(conf) && !Settings.ExplainOnly.get(conf)
    for (fallback <- verdict.left.toOption if !fallback.exempt && isStrict)
      throw new IcekeelException(
        IcekeelException.Kind.Fallback,
        s"${Settings.Strict.key} forbids $fallback for $source")
    verdict
  }
}

object Gate {
  private val UnknownTable: String = "(unknown table)"

  val CommonRules: Seq[Rule[Subject[Facts]]] =
    RuntimeRules.NativeLibrary +: (TableRules.all ++ StorageRules.all)

  private val logged: java.util.Set[Reason] = ConcurrentHashMap.newKeySet()

  def logOnce(reason: Reason): Unit =
    if (logged.add(reason))
      LoggerFactory.getLogger(classOf[Gate]).warn("Icekeel falls back to iceberg-java [{}]", reason)

  /** Unknown means decline. */
  def attempt[T](find: => T): Either[Option[Reason], T] =
    try Right(find)
    catch { case error @ (NonFatal(_) | _: LinkageError) => Left(RuntimeRules.UnknownFact(error)) }
}
