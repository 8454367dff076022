package io.icekeel.iceberg.linked

import java.util.function.{Function => JavaFunction}

import scala.util.Using

import org.apache.hadoop.conf.Configuration
import org.apache.iceberg.hadoop.HadoopConfigurable
import org.apache.iceberg.io.{IOUtil, InputFile, SeekableInputStream}
import org.apache.iceberg.util.SerializableSupplier

/**
 * A file whose last bytes are fetched once. The net looks at a footer before iceberg-java's reader does, and
 * a second fetch would cost a small file half as much again.
 */
private sealed class ReadTail(file: InputFile) extends InputFile {
  private val tailStart: Long = (file.getLength - ReadTail.Bytes).max(0)
  private val tail: Array[Byte] = Using.resource(file.newStream()) { stream =>
    val bytes = new Array[Byte]((file.getLength - tailStart).toInt)
    stream.seek(tailStart)
    IOUtil.readFully(stream, bytes, 0, bytes.length)
    bytes
  }

  override def getLength: Long = file.getLength

  override def location: String = file.location

  override def exists: Boolean = file.exists

  override def toString: String = file.toString

  override def newStream(): SeekableInputStream = new SeekableInputStream {
    private var opened: Option[SeekableInputStream] = None
    private var position: Long = 0

    override def getPos: Long = position

    override def seek(to: Long): Unit = position = to

    override def read(): Int = {
      val one = new Array[Byte](1)
      if (read(one, 0, 1) < 0) -1 else one(0) & 0xff
    }

    override def read(bytes: Array[Byte], offset: Int, wanted: Int): Int = {
      val count =
        if (position >= getLength) -1
        else if (position >= tailStart) {
          val copied = wanted.min((getLength - position).toInt)
          System.arraycopy(tail, (position - tailStart).toInt, bytes, offset, copied)
          copied
        } else {
          if (opened.isEmpty) opened = Some(file.newStream())
          if (opened.get.getPos != position) opened.get.seek(position)
          opened.get.read(bytes, offset, wanted)
        }
      position += count.max(0)
      count
    }

    override def close(): Unit = opened.foreach(_.close())
  }
}

private object ReadTail {
  private val Bytes: Int = 64 << 10

  /** Java's reader takes its codecs and options from a file that has Hadoop's settings. */
  final class WithSettings(file: InputFile, settings: HadoopConfigurable)
      extends ReadTail(file)
      with HadoopConfigurable {
    override def getConf: Configuration = settings.getConf

    override def setConf(conf: Configuration): Unit = settings.setConf(conf)

    override def serializeConfWith(
        serializer: JavaFunction[Configuration, SerializableSupplier[Configuration]]): Unit =
      settings.serializeConfWith(serializer)
  }
}
