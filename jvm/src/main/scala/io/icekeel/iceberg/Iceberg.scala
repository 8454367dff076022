package io.icekeel.iceberg

import java.io.OutputStream

import scala.util.Using
import scala.util.matching.Regex

import io.icekeel.jni.BridgedFile
import io.icekeel.join.KeyValues
import io.icekeel.proto.{ColumnOptions, FileSummary, Location, ScanPlan, WritePlan}
import org.apache.commons.io.IOUtils
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.connector.read.{Batch, InputPartition, Scan}
import org.apache.spark.sql.connector.write.WriterCommitMessage
import org.apache.spark.sql.types.StructType

/**
 * Everything that Icekeel asks of iceberg-java. Only the `linked` package names Iceberg's classes, because
 * the class loader of our jar may not see them.
 */
trait Iceberg {

  /** Something that tasks need and that this build lacks, if there is any. */
  def missingInternal: Option[String]

  /** `partitions` are those of a micro-batch, for a scan that is streamed. */
  def scanFacts(scan: Scan, partitions: Option[Seq[InputPartition]]): ScanFacts

  /** The batch's own, but without preferred hosts if it has many files and all are small. */
  def inputPartitions(batch: Batch): Array[InputPartition]

  /**
   * The locations of the scan's files that its manifests leave room for such values in, by the names of
   * columns. None if that is all of them, or cannot be told.
   */
  def filesWith(scan: Scan, values: Seq[(String, KeyValues)]): Option[Set[String]]

  /** The columns, splits and deletes of one input partition. */
  def scanPlan(partition: InputPartition, locate: String => Location, prune: Boolean): ScanPlan.Builder

  def fileAccess(partition: InputPartition): FileAccess

  def javaSplits(partition: InputPartition): JavaSplits

  /** `write` is a `Write` or a `StreamingWrite`. */
  def writeFacts(write: AnyRef): WriteFacts

  /**
   * `factory` is Iceberg's for a batch, streaming or delta write. `writeId` goes into each file's name. Only
   * a stream has epochs other than zero.
   */
  def taskFiles(factory: AnyRef, writeId: String, partitionId: Int, taskId: Long, epoch: Long): TaskFiles

  /** `scan` and `write` are those of one copy-on-write statement. */
  def replacedFiles(scan: Scan, write: AnyRef): ReplacedFiles

  def partitionHasher(partitions: RowPartitions): InternalRow => Int

  /** How many rows the data files of a task have. */
  def rowsWritten(message: WriterCommitMessage): Long

  /** Deletes those files of finished tasks that `isNew`, for a job that never tried to commit. */
  def deleteUncommitted(write: AnyRef, messages: Seq[WriterCommitMessage], isNew: String => Boolean): Unit
}

/** A table's `FileIO`. Its calls can block for long. */
trait FileAccess {

  /** A known `size` saves asking storage. */
  def open(location: String, size: Option[Long]): BridgedFile

  /** `leastBlockBytes` counts only on Hadoop's file systems. */
  def create(location: String, leastBlockBytes: Long): OutputStream

  def delete(location: String): Unit

  /** Of new files in a folder on HDFS. None if they are replicated. */
  def erasureCodec(folder: String): Option[String]

  /** Makes Java's client of this location's HDFS see all that the active NameNode has done so far. */
  def catchUp(location: String): Unit
}

/** Iceberg's side of one write task: partitions, file names, metrics and the commit message. */
trait TaskFiles {

  /** The columns, the schema and the partitioning. `options` are by column name. */
  def writePlan(options: Map[String, ColumnOptions]): WritePlan.Builder

  /** The last two columns of a row with this metadata, or null where a write keeps no row lineage. */
  def lineageOf(metadata: InternalRow): InternalRow

  /** Partitions are numbered from zero, in order of first appearance. */
  def partitionOf(row: InternalRow): Int

  /** A number for the partition of the one file that `piece` reads. */
  def partitionOf(piece: InputPartition): Int

  /** Names a finished file and records it for the commit. */
  def add(file: FileSummary): String

  /** Takes a file out of the commit. */
  def forget(location: String): Unit

  /** Takes every file out of the commit, so that the task's rows can be written again. */
  def forgetAll(): Unit

  def access: FileAccess

  /** Where a new file might go. */
  def dataLocation: String

  /**
   * iceberg-java's own writer, for rows of `rowSchema`. Its files are named and committed with the others.
   */
  def javaWriter(rowSchema: StructType): JavaWriter

  /** For rows of `rowSchema`. It may be asked about files only once all have been added. */
  def javaParquet(rowSchema: StructType): JavaParquet

  def commitMessage(): WriterCommitMessage

  /** For a delta write. `deletes` is the message of Iceberg's writer, which wrote only delete files. */
  def commitMessage(deletes: WriterCommitMessage): WriterCommitMessage
}

trait JavaWriter {
  def write(row: InternalRow): Unit

  /** Ends its files and records them for the commit. It returns them, also when it is called again. */
  def finish(): Seq[String]
}

object Iceberg {
  val SupportedMinors: Range = 5 to 12

  private val Version: Regex = """(?:apache-iceberg-)?1\.(\d{1,3})(?:\D.*)?""".r

  /** The classes that tasks are handed, whose members `missingInternal` has looked for. */
  private val KnownInTasks: Set[String] =
    Set(
      "SparkInputPartition",
      "SparkWrite$WriterFactory",
      "SparkPositionDeltaWrite$PositionDeltaWriteFactory")
      .map("org.apache.iceberg.spark.source." + _)

  private val LinkedPackage: String = "io.icekeel.iceberg.linked."

  private val linked: ClassValue[Iceberg] = new ClassValue[Iceberg] {
    override def computeValue(build: Class[_]): Iceberg = {
      val facade = new LinkingLoader(build.getClassLoader).loadClass(LinkedPackage + "LinkedIceberg")
      facade.getConstructor().newInstance().asInstanceOf[Iceberg]
    }
  }

  def owns(value: AnyRef): Boolean = value.getClass.getName.startsWith("org.apache.iceberg.spark.")

  /** The version of the Iceberg that `value` comes from. Needs nothing of ours to link. */
  def versionOf(value: AnyRef): String = versionIn(buildOf(value))

  /** Iceberg 1.9.0 was released with no version, and only its tag tells. */
  def versionIn(build: Class[_]): String = build.getMethod("version").invoke(null).toString match {
    case "unspecified" => build.getMethod("gitTags").invoke(null).toString.stripPrefix("[").stripSuffix("]")
    case version => version
  }

  /** Vendors add to the version of the release that they build on, as in `1.5.2.7.3.1.0-197`. */
  def minorOf(version: String): Option[Int] = Some(version.trim).collect { case Version(minor) =>
    minor.toInt
  }

  /** Whether a task can work natively with this input partition or writer factory. */
  def knows(value: AnyRef): Boolean = KnownInTasks(value.getClass.getName)

  /** The Iceberg that `value` comes from. */
  def of(value: AnyRef): Iceberg = linked.get(buildOf(value))

  private def buildOf(value: AnyRef): Class[_] =
    value.getClass.getClassLoader.loadClass("org.apache.iceberg.IcebergBuild")

  /**
   * Defines the `linked` package as a child of Iceberg's loader, and shares the rest of our jar. With Icekeel
   * on the class path and Iceberg on `--jars`, our loader cannot see Iceberg.
   */
  private final class LinkingLoader(iceberg: ClassLoader) extends ClassLoader(iceberg) {
    private val ours: ClassLoader = classOf[Iceberg].getClassLoader

    override def loadClass(name: String, resolve: Boolean): Class[_] =
      if (name.startsWith(LinkedPackage))
        synchronized(Option[Class[_]](findLoadedClass(name)).getOrElse(define(name)))
      else if (name.startsWith("io.icekeel.")) ours.loadClass(name)
      else super.loadClass(name, resolve)

    private def define(name: String): Class[_] = {
      val resource = Option(ours.getResourceAsStream(name.replace('.', '/') + ".class"))
      val bytes =
        Using.resource(resource.getOrElse(throw new ClassNotFoundException(name)))(IOUtils.toByteArray(_))
      defineClass(name, bytes, 0, bytes.length)
    }
  }
}
