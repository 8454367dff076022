package io.icekeel.planner

import io.icekeel.Settings
import io.icekeel.gate.{Fallback, Gate, Subject}
import io.icekeel.iceberg.Facts
import io.icekeel.net.JavaNet
import io.icekeel.read.{DeclinedScan, IcekeelScan, ScanJob, ScanTerms, WrappedScan}
import io.icekeel.report.{Outcome, Report}
import io.icekeel.spark.SparkLine
import io.icekeel.verify.ScanVerification
import io.icekeel.write._
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression}
import org.apache.spark.sql.connector.read.{InputPartition, Scan}
import org.apache.spark.sql.connector.write.{DeltaWrite, Write}
import org.apache.spark.sql.connector.write.streaming.StreamingWrite
import org.apache.spark.sql.internal.SQLConf

/** Wraps Iceberg's scans and writes in the gate's verdict. */
private final class Wrappers(session: SparkSession) {
  private val conf: SQLConf = SparkLine.conf(session)
  private val gate: Gate = new Gate(conf)
  private val isDryRun: Boolean = Settings.ExplainOnly.get(conf)

  /** `filter` is what Spark applies to the scan's `output`. `partitions` are those of a micro-batch. */
  def scan(
      iceberg: Scan,
      output: Seq[Attribute],
      filter: Seq[Expression],
      partitions: Option[Seq[InputPartition]],
      refusal: Option[String]): WrappedScan = {
    val (outcome, accepted) = decide(Outcome.Scan, "IcekeelScan", gate.scan(iceberg, partitions))
    val native = accepted.map { subject =>
      val (terms, verification) =
        (ScanTerms.of(iceberg.readSchema(), subject, conf), ScanVerification.of(conf, output, filter))
      new IcekeelScan(
        iceberg,
        outcome,
        ScanJob.of(terms, verification, netUnder(outcome), outcome.meter),
        refusal)
    }
    unlessWithheld[WrappedScan](native)(new DeclinedScan(iceberg, outcome, native))
  }

  /** Also in a dry run. */
  def nativeScan(iceberg: Scan, output: Seq[Attribute]): Option[IcekeelScan] =
    scan(iceberg, output, Nil, None, None) match {
      case native: IcekeelScan => Some(native)
      case declined: DeclinedScan => declined.withheld
    }

  def write(iceberg: Write): Write = decideWrite(iceberg).fold(iceberg) { case (outcome, job) =>
    iceberg match {
      case delta: DeltaWrite =>
        val native = job.map(new IcekeelDeltaWrite(delta, outcome, _))
        unlessWithheld[Write](native)(new DeclinedDeltaWrite(delta, outcome, native))
      case _ =>
        val native = job.map(new IcekeelWrite(iceberg, outcome, _))
        unlessWithheld[Write](native)(new DeclinedWrite(iceberg, outcome, native))
    }
  }

  def stream(iceberg: StreamingWrite): StreamingWrite = decideWrite(iceberg).fold(iceberg) {
    case (outcome, job) =>
      val native = job.map(new IcekeelStreamingWrite(iceberg, outcome, _))
      unlessWithheld[StreamingWrite](native)(new DeclinedStreamingWrite(iceberg, outcome, native))
  }

  private def unlessWithheld[T](native: Option[T])(declined: => T): T =
    native.filterNot(_ => isDryRun).getOrElse(declined)

  /** None for a write of delete files alone. */
  private def decideWrite(iceberg: AnyRef): Option[(Outcome, Option[WriteJob])] =
    Some(gate.write(iceberg)).filterNot(_.exists(_.parquet.isEmpty)).map { verdict =>
      val (outcome, subject) = decide(Outcome.Write, "IcekeelWrite", verdict)
      (
        outcome,
        subject.flatMap(accepted =>
          accepted.parquet.map(WriteJob(accepted, _, netUnder(outcome), outcome.meter, conf))))
    }

  private def netUnder(outcome: Outcome): JavaNet =
    new JavaNet(
      outcome.work,
      Report.shown(outcome.table),
      Report.of(session.sparkContext).netUses,
      Settings.Strict.get(conf))

  /** Gives the subject back if the gate accepts it. */
  private def decide[S <: Subject[Facts]](
      work: Outcome.Work,
      node: String,
      verdict: Either[Fallback, S]): (Outcome, Option[S]) = {
    val route = verdict.map(_.routes.route.describe(node)) match {
      case Left(fallback) => new Outcome.FellBack(fallback)
      case Right(description) if isDryRun => new Outcome.ExplainOnly(description)
      case Right(description) => new Outcome.Native(description)
    }
    val table = verdict.fold(_.table, _.facts.table.name)
    (new Outcome(Report.of(session.sparkContext), work, table, route), verdict.toOption)
  }
}
