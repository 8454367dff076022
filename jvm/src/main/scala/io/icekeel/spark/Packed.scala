package io.icekeel.spark

import java.nio.ByteBuffer

import org.apache.spark.SparkEnv
import org.apache.spark.network.util.JavaUtils

/** A value that travels as bytes, so that a task pays for deserialising it only if it asks. */
final class Packed[T <: AnyRef](value: T) extends Serializable {
  private val bytes: Array[Byte] =
    JavaUtils.bufferToArray(SparkEnv.get.closureSerializer.newInstance().serialize[AnyRef](value))

  def unpack(loader: ClassLoader = getClass.getClassLoader): T = SparkEnv.get.closureSerializer
    .newInstance()
    .deserialize[AnyRef](ByteBuffer.wrap(bytes), loader)
    .asInstanceOf[T]
}
