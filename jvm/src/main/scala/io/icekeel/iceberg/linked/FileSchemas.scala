package io.icekeel.iceberg.linked

import java.io.ByteArrayInputStream
import java.nio.{ByteBuffer, ByteOrder}
import java.util.{List => JavaList}

import scala.util.Using

import io.icekeel.storage.Recent
import org.apache.iceberg.io.{IOUtil, InputFile}
import org.apache.iceberg.shaded.org.apache.parquet.format.{FileMetaData, SchemaElement, Util}
import org.apache.iceberg.shaded.org.apache.parquet.format.converter.ParquetMetadataConverter
import org.apache.iceberg.shaded.org.apache.parquet.schema.MessageType

/**
 * Reads a Parquet file's schema as iceberg-java's reader will see it. A footer starts with its schema, so one
 * that starts as the table's last did needs no parsing.
 */
private object FileSchemas {
  private val MagicBytes: Int = 4
  private val TrailerBytes: Int = Integer.BYTES + MagicBytes

  private final class Known(start: Array[Byte], val schema: MessageType) {
    def starts(footer: Array[Byte]): Boolean =
      footer.length >= start.length && ByteBuffer.wrap(footer, 0, start.length) == ByteBuffer.wrap(start)
  }

  private val lastOfTable: Recent[String, Known] = new Recent(capacity = 32)

  def read(input: InputFile, table: String): MessageType = {
    val footer = footerOf(input)
    lastOfTable.get(table, Long.MaxValue).filter(_.starts(footer)).map(_.schema).getOrElse {
      val known = parse(footer)
      lastOfTable.put(table, known)
      known.schema
    }
  }

  private def footerOf(input: InputFile): Array[Byte] = Using.resource(input.newStream()) { stream =>
    val end = input.getLength - TrailerBytes
    def bytesAt(position: Long, length: Int): Array[Byte] = {
      require(position >= MagicBytes && length > 0, s"${input.location} is not a Parquet file")
      val bytes = new Array[Byte](length)
      stream.seek(position)
      IOUtil.readFully(stream, bytes, 0, length)
      bytes
    }
    val length = ByteBuffer.wrap(bytesAt(end, Integer.BYTES)).order(ByteOrder.LITTLE_ENDIAN).getInt
    bytesAt(end - length, length)
  }

  private def parse(footer: Array[Byte]): Known = {
    val stream = new ByteArrayInputStream(footer)
    var unread = 0
    val watcher = new FileMetaData {
      override def setSchema(schema: JavaList[SchemaElement]): FileMetaData = {
        unread = stream.available
        super.setSchema(schema)
      }
    }
    Util.readFileMetaData(stream, new Util.DefaultFileMetaDataConsumer(watcher), true)
    val schema = new ParquetMetadataConverter().fromParquetMetadata(watcher).getFileMetaData.getSchema
    new Known(footer.dropRight(unread), schema)
  }
}
