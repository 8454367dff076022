package io.icekeel.rowlevel

import io.icekeel.iceberg.{FilePiece, ReplacedFiles}
import io.icekeel.pipeline.ProjectStage
import io.icekeel.write.WriteJob
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeSet}
import org.apache.spark.sql.types._

/**
 * How an UPDATE replaces a file without decoding the columns that it does not assign.
 *
 * @param copied
 *   the places of those among the written columns
 * @param read
 *   the places of the scan's columns that `others` takes
 * @param others
 *   gives the other written columns, and then the position
 */
final case class Patching(
    copied: Seq[Int],
    read: Seq[Int],
    others: ProjectStage,
    leastBytes: Long,
    mostBytes: Long) {

  /** A small file gains more from being joined with others, and one that is too large must be cut. */
  def suits(piece: FilePiece): Boolean =
    piece.file.mostDeleted == 0 && piece.file.isInOrder && piece.bytes >= leastBytes && piece.bytes <= mostBytes
}

object Patching {
  private val AdvisedPerLeast: Long = 96

  /** `assignments` is over the written columns, and then the position. */
  def of(assignments: ProjectStage, target: ReplacedFiles, write: WriteJob): Option[Patching] = {
    // A reader may take these from the manifest, whatever the file has.
    val inherited = target.partitionColumns ++ ReplacedFiles.LineageColumns
    def hasOptions(name: String): Boolean = write.columnOptions.exists { case (path, options) =>
      s"$path.".startsWith(s"$name.") && (options.hasBloomFilter || options.getOmitsStatistics)
    }
    val (copied, encoded) = assignments.columns.zipWithIndex.partition { case (column, _) =>
      column.isInstanceOf[Attribute] && hasExactBounds(column.dataType) && !inherited(column.name) &&
      !hasOptions(column.name)
    }
    val others = encoded.map(_._1) :+ assignments.input.last
    val needed = AttributeSet(others)
    val (input, read) = assignments.input.zipWithIndex.filter(column => needed.contains(column._1)).unzip
    ProjectStage
      .of(input, others)
      .toOption
      .filter(_ => copied.nonEmpty && encoded.nonEmpty)
      .map(
        Patching(
          copied.map(_._2),
          read,
          _,
          target.advisedBytes / AdvisedPerLeast,
          write.layout.getTargetFileBytes))
  }

  /** A footer does not count NaNs, and the library keeps no bounds of a footer's booleans. */
  private def hasExactBounds(ty: DataType): Boolean = ty match {
    case struct: StructType => struct.forall(field => hasExactBounds(field.dataType))
    case list: ArrayType => hasExactBounds(list.elementType)
    case map: MapType => hasExactBounds(map.keyType) && hasExactBounds(map.valueType)
    case IntegerType | LongType | DateType | TimestampType | TimestampNTZType | BinaryType | _: StringType |
        _: DecimalType =>
      true
    case _ => false
  }
}
