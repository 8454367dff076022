package io.icekeel.feed

import io.icekeel.jni.Library
import io.icekeel.memory.MemorySettings
import io.icekeel.net.JavaNet
import io.icekeel.verify.Sample

/** What the shuffle and the sort under a native write take over from it. */
final case class FeedTerms(library: Library, memory: MemorySettings, net: JavaNet, verified: Sample)
