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

  /** `filter` is what Spark applies to the scan's `output`. `partitions` are those of a micro-batch. */
  def scan(
      iceberg: Scan,
      output: Seq[Attribute],
      filter: Seq[Expression],
      partitions: Option[Seq[InputPartition]],
      refusal: Option[String]): WrappedScan =
    decide(Outcome.Scan, "IcekeelScan", gate.scan(iceberg, partitions)) match {
      case (outcome, None) => new DeclinedScan(iceberg, outcome)
      case (outcome, Some(subject)) =>
        val verification = ScanVerification.of(conf, output, filter)
        new IcekeelScan(
          iceberg,
          outcome,
          ScanJob.of(ScanTerms.of(iceberg.readSchema(), subject, conf), verification, netUnder(outcome)),
          refusal)
    }

  def write(iceberg: Write): Write = decideWrite(iceberg).fold(iceberg) { case (outcome, job) =>
    (iceberg, job) match {
      case (delta: DeltaWrite, None) => new DeclinedDeltaWrite(delta, outcome)
      case (delta: DeltaWrite, Some(native)) => new IcekeelDeltaWrite(delta, outcome, native)
      case (_, None) => new DeclinedWrite(iceberg, outcome)
      case (_, Some(native)) => new IcekeelWrite(iceberg, outcome, native)
    }
  }

  def stream(iceberg: StreamingWrite): StreamingWrite = decideWrite(iceberg).fold(iceberg) {
    case (outcome, None) => new DeclinedStreamingWrite(iceberg, outcome)
    case (outcome, Some(job)) => new IcekeelStreamingWrite(iceberg, outcome, job)
  }

  /** None for a write of delete files alone. */
  private def decideWrite(iceberg: AnyRef): Option[(Outcome, Option[WriteJob])] =
    Some(gate.write(iceberg)).filterNot(_.exists(_.parquet.isEmpty)).map { verdict =>
      val (outcome, subject) = decide(Outcome.Write, "IcekeelWrite", verdict)
      (
        outcome,
        subject.flatMap(accepted => accepted.parquet.map(WriteJob(accepted, _, netUnder(outcome), conf))))
    }

  private def netUnder(outcome: Outcome): JavaNet =
    new JavaNet(
      outcome.work,
      Report.shown(outcome.table),
      Report.of(session.sparkContext).netUses,
      Settings.Strict.get(conf))

  /** Gives the subject back if it is to run natively. */
  private def decide[S <: Subject[Facts]](
      work: Outcome.Work,
      node: String,
      verdict: Either[Fallback, S]): (Outcome, Option[S]) = {
    val isWithheld = Settings.ExplainOnly.get(conf)
    val route = verdict.map(_.routes.route.describe(node)) match {
      case Left(fallback) => new Outcome.FellBack(fallback.toString, fallback.reasons.map(_.rule))
      case Right(description) if isWithheld => new Outcome.ExplainOnly(description)
      case Right(description) => new Outcome.Native(description)
    }
    val table = verdict.fold(_.table, _.facts.table.name)
    (
      new Outcome(Report.of(session.sparkContext), work, table, route),
      verdict.toOption.filterNot(_ => isWithheld))
  }
}
