package io.icekeel.plan

import java.util.Locale

import io.icekeel.proto.{Codec, ParquetLayout}

/** The Parquet properties of a write, read as iceberg-java reads them. */
final class WriteProperties(properties: Map[String, String], hadoop: String => Option[String]) {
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

  /** The properties that ask for something the native writer does not do, or that have no valid value. */
  def unsupported: Seq[String] = properties.toSeq.sorted.collect {
    case (key @ s"write.parquet.$name", value) if !isSupported(name, value) => key
  }

  def layout(targetFileBytes: Long): ParquetLayout = {
    def number(name: String): Int = properties.get(Prefix + name).fold(Numbers(name))(_.toInt)
    val usesDictionary = properties.get("parquet.enable.dictionary").forall(_.equalsIgnoreCase("true"))
    val layout = ParquetLayout.newBuilder
      .setCodec(codec.get)
      .setTargetFileBytes(targetFileBytes.max(0))
      .setRowGroupBytes(number("row-group-size-bytes").toLong)
      .setPageBytes(number("page-size-bytes").min(MaxPageBytes))
      .setPageRows(number("page-row-limit"))
      .setDictionaryBytes(if (usesDictionary) number("dict-size-bytes").min(MaxPageBytes) else 0)
    level.fold(layout)(text => layout.setCompressionLevel(text.trim.toInt)).build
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

  /** With iceberg-java's defaults. */
  private val Numbers: Map[String, Int] = Map(
    "row-group-size-bytes" -> (128 << 20),
    "page-size-bytes" -> (1 << 20),
    "page-row-limit" -> 20000,
    "dict-size-bytes" -> (2 << 20),
    "row-group-check-min-record-count" -> 100,
    "row-group-check-max-record-count" -> 10000,
    "bloom-filter-max-bytes" -> (1 << 20)
  )

  private def isSupported(name: String, value: String): Boolean = name match {
    case _ if Numbers.contains(name) => value.toIntOption.exists(_ > 0)
    case "page-version" => value.equalsIgnoreCase("v1")
    case s"bloom-filter-enabled.column.$_" | "row-group-size-track-uncompressed" =>
      value.equalsIgnoreCase("false")
    case s"stats-enabled.column.$_" | s"dict-encoding-enabled.column.$_" => value.equalsIgnoreCase("true")
    // These have rules of their own, or only tune what is declined above or by type.
    case s"compression-$_" | s"bloom-filter-$_" | "shred-variants" | "variant-inference-buffer-size" => true
    case _ => false
  }
}
