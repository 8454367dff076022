package io.icekeel.rowlevel

import java.nio.ByteBuffer

import org.roaringbitmap.RoaringBitmap

/** Positions in one file, as they cross a shuffle. */
private object Bitmaps {
  def toBytes(positions: RoaringBitmap): Array[Byte] = {
    positions.runOptimize()
    val buffer = ByteBuffer.allocate(positions.serializedSizeInBytes)
    positions.serialize(buffer)
    buffer.array
  }

  def fromBytes(bytes: Array[Byte]): RoaringBitmap = {
    val positions = new RoaringBitmap
    positions.deserialize(ByteBuffer.wrap(bytes))
    positions
  }
}
