package io.icekeel.iceberg

import java.util.Locale

import scala.collection.compat._
import scala.util.matching.Regex

import io.icekeel.proto.{Codec, ColumnOptions, ParquetLayout}

/** The Parquet properties of a write, read as iceberg-java reads them. */
final class WriteProperties(
    properties: Map[String, String],
    hasVariants: Boolean,
    hadoop: String => Option[String]) {
  import WriteProperties._

  val codecName: String = properties.getOrElse(Prefix + "compression-codec", "gzip")

  val codec: Option[Codec] = Codec.values.find(_.name == "CODEC_" + codecName.toUpperCase(Locale.ROOT))

  /** The other codecs ignore a level. */
  val levels: Option[Range] = codec.collect {
    case Codec.CODEC_ZSTD => 1 to 22
    case Codec.CODEC_GZIP => 0 to 9
    case Codec.CODEC_BROTLI => 0 to 11
  }

  val level: Option[String] = levels.flatMap { _ =>
    val codecKey = LevelKeys(codec.get)
    properties.get(Prefix + "compression-level").orElse(properties.get(codecKey)).orElse(hadoop(codecKey))
  }

  /** For each property that the native writer cannot follow, what is wrong and what to do about it. */
  def problems: Seq[String] = {
    val single = properties.toSeq.sorted.filter(_._1.startsWith(Prefix)).flatMap { case (key, value) =>
      isValid(key.stripPrefix(Prefix), value) match {
        case None => Some(s"Icekeel does not know the property $key, so check its spelling or unset it")
        case Some(false) => Some(s"$key has a value that is not valid, so correct it")
        case Some(true) if key == PageVersion && !value.equalsIgnoreCase("v1") =>
          Some(lacking("version 2 pages", key))
        case Some(true) => None
      }
    }
    if (single.nonEmpty) single
    else
      Option
        .when(hasVariants && flag("shred-variants"))(lacking("shredded variants", Prefix + "shred-variants"))
        .toSeq ++
        Option.when(number(MaxCheck) < number(MinCheck))(
          s"$Prefix$MaxCheck is below $Prefix$MinCheck, so raise it")
  }

  private def number(name: String): Long = properties.get(Prefix + name).fold(Numbers(name))(_.toLong)

  private def flag(name: String): Boolean = properties.get(Prefix + name).exists(_.toBoolean)

  def layout(targetFileBytes: Long): ParquetLayout = {
    val layout = ParquetLayout.newBuilder
      .setCodec(codec.get)
      .setTargetFileBytes(targetFileBytes.max(0))
      .setRowGroupBytes(number(RowGroupSize))
      .setCountsUncompressed(flag("row-group-size-track-uncompressed"))
      .setMinCheckRows(number(MinCheck).toInt)
      .setMaxCheckRows(number(MaxCheck).toInt)
      .setPageBytes(number("page-size-bytes").toInt.min(MaxPageBytes))
      .setPageRows(number("page-row-limit").toInt)
      .setDictionaryBytes(number("dict-size-bytes").toInt.min(MaxPageBytes))
      .setUsesDictionary(properties.get("parquet.enable.dictionary").forall(_.equalsIgnoreCase("true")))
    level.fold(layout)(text => layout.setCompressionLevel(text.trim.toInt)).build
  }

  /** By column name. */
  def columnOptions: Map[String, ColumnOptions] =
    properties.keys.collect {
      case OfColumn(name, column) if name.startsWith(Prefix) => (column, optionsOf(column))
    }.toMap

  private def optionsOf(column: String): ColumnOptions = {
    def ofColumn(name: String): Option[String] = properties.get(s"$Prefix$name.column.$column")
    val options = ColumnOptions.newBuilder.setOmitsStatistics(ofColumn("stats-enabled").exists(!_.toBoolean))
    ofColumn("dict-encoding-enabled").foreach(text => options.setUsesDictionary(text.toBoolean))
    if (ofColumn("bloom-filter-enabled").exists(_.toBoolean))
      options.setBloomFilter(
        bloomFilter(
          ofColumn("bloom-filter-ndv").map(_.toLong),
          ofColumn("bloom-filter-fpp").fold(0.01)(_.toDouble)))
    options.build
  }

  /** Sized by the formula for split-block filters, in a power of two of bytes, as other readers require. */
  private def bloomFilter(
      distinct: Option[Long],
      falsePositives: Double): ColumnOptions.BloomFilter.Builder = {
    val most = Integer.highestOneBit(number("bloom-filter-max-bytes").toInt)
    val needed = distinct.fold(most.toDouble)(_.toDouble / -math.log(1 - math.pow(falsePositives, 1d / 8)))
    val filter = ColumnOptions.BloomFilter.newBuilder.setBytes(needed.ceil.min(most.toDouble).toInt)
    if (distinct.isEmpty && flag("bloom-filter-adaptive-enabled")) filter.setShrinkTo(falsePositives)
    else filter
  }
}

object WriteProperties {
  private val Prefix: String = "write.parquet."

  /** Leaves room for the value that passes it, in a page whose size Parquet counts in 31 bits. */
  private val MaxPageBytes: Int = 1 << 30

  private val LevelKeys: Map[Codec, String] = Map(
    Codec.CODEC_ZSTD -> "parquet.compression.codec.zstd.level",
    Codec.CODEC_GZIP -> "zlib.compress.level",
    Codec.CODEC_BROTLI -> "compression.brotli.quality")

  private val OfColumn: Regex = """(?s)(.*?)\.column\.(.*)""".r

  private val PageVersion: String = Prefix + "page-version"
  private val RowGroupSize: String = "row-group-size-bytes"
  private val MinCheck: String = "row-group-check-min-record-count"
  private val MaxCheck: String = "row-group-check-max-record-count"

  /** With iceberg-java's defaults. */
  private val Numbers: Map[String, Long] = Map(
    RowGroupSize -> (128L << 20),
    "page-size-bytes" -> (1L << 20),
    "page-row-limit" -> 20000L,
    "dict-size-bytes" -> (2L << 20),
    MinCheck -> 100L,
    MaxCheck -> 10000L,
    "bloom-filter-max-bytes" -> (1L << 20)
  )

  private def lacking(feature: String, key: String): String =
    s"Icekeel does not write $feature, so unset $key or let iceberg-java write"

  /** None for a name that is not known. */
  private def isValid(name: String, value: String): Option[Boolean] = Some(name).collect {
    case RowGroupSize | OfColumn("bloom-filter-ndv", _) => value.toLongOption.exists(_ > 0)
    case _ if Numbers.contains(name) => value.toIntOption.exists(_ > 0)
    case "page-version" => Seq("v1", "v2").exists(_.equalsIgnoreCase(value))
    case OfColumn("bloom-filter-fpp", _) => value.toDoubleOption.exists(rate => rate > 0 && rate < 1)
    case OfColumn("bloom-filter-enabled" | "stats-enabled" | "dict-encoding-enabled", _) |
        "bloom-filter-adaptive-enabled" | "row-group-size-track-uncompressed" | "shred-variants" =>
      value.toBooleanOption.nonEmpty
    // The first two have rules of their own, and the last only tunes shredding.
    case "compression-codec" | "compression-level" | "variant-inference-buffer-size" => true
  }
}
