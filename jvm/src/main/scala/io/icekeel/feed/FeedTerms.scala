package io.icekeel.feed

import io.icekeel.jni.Library
import io.icekeel.memory.MemorySettings
import io.icekeel.net.JavaNet
import io.icekeel.verify.Sample

/** What a native shuffle, sort, join or final aggregate takes over from its scan or write. */
final case class FeedTerms(library: Library, memory: MemorySettings, net: JavaNet, verified: Sample) {

  /** Spark reuses an exchange whose plan is equal, and no terms change the rows. */
  override def equals(other: Any): Boolean = other.isInstanceOf[FeedTerms]
  override def hashCode(): Int = 0
}
