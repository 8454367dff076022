package io.icekeel.gate

import scala.collection.compat._

import io.icekeel.proto.Codec

/** What a write is asked to produce. */
object WriteRules {
  private val BrotliClass: String = "org.apache.hadoop.io.compress.BrotliCodec"

  val CompressionCodec: Rule[WriteSubject] = Rule(
    "compression-codec",
    "The codec is none of zstd, snappy, gzip, lz4, lz4_raw, brotli and uncompressed. The write then succeeds " +
      "or fails as it does without Icekeel."
  ) {
    _.parquet.filter(_.codec.isEmpty).map { parquet =>
      s"Icekeel has no codec '${parquet.codecName}', so choose zstd, snappy, gzip, lz4 or uncompressed"
    }
  }

  val CompressionLevel: Rule[WriteSubject] = Rule(
    "compression-level",
    "The level is not a number in the codec's range: 1 to 22 for zstd, 0 to 9 for gzip, 0 to 11 for brotli.") {
    subject =>
      for {
        parquet <- subject.parquet
        levels <- parquet.levels
        level <- parquet.level if !level.trim.toIntOption.exists(levels.contains)
      } yield s"'$level' is not a ${parquet.codecName} level, so choose one from ${levels.start} to ${levels.last}"
  }

  val BrotliCodec: Rule[WriteSubject] = Rule(
    "brotli-codec",
    s"The codec is brotli and `$BrotliClass` does not load, so this installation could not read the table " +
      "without Icekeel.") { subject =>
    Option.when(subject.parquet.exists(_.codec.contains(Codec.CODEC_BROTLI)) && !brotliLoads)(
      s"$BrotliClass does not load and iceberg-java could not read the files, so add that codec's jar or choose another codec")
  }

  private def brotliLoads: Boolean =
    try Class.forName(BrotliClass, false, Thread.currentThread.getContextClassLoader) != null
    catch { case _: ClassNotFoundException | _: LinkageError => false }

  val WriteProperty: Rule[WriteSubject] = Rule(
    "write-property",
    "A `write.parquet.*` property asks for version 2 pages or for shredded variants, is unknown, or has an " +
      "invalid value."
  ) {
    _.parquet.map(_.problems).filter(_.nonEmpty).map(_.mkString(", and "))
  }

  val all: Seq[Rule[WriteSubject]] =
    Seq(CompressionCodec, CompressionLevel, BrotliCodec, WriteProperty)
}
