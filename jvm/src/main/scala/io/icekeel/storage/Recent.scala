package io.icekeel.storage

import java.util.concurrent.TimeUnit

import scala.collection.mutable

/** The last values put, each good for as long as its reader says. */
private[icekeel] final class Recent[K, V](capacity: Int = 1000) {
  private val entries: mutable.LinkedHashMap[K, (Long, V)] = mutable.LinkedHashMap.empty

  def get(key: K, maxAgeMillis: Long): Option[V] = synchronized(entries.get(key)).collect {
    case (time, value) if TimeUnit.NANOSECONDS.toMillis(System.nanoTime - time) < maxAgeMillis => value
  }

  def put(key: K, value: V): Unit = synchronized {
    entries -= key
    entries(key) = (System.nanoTime, value)
    if (entries.size > capacity) entries -= entries.head._1
  }

  /** `find` runs outside the lock, since it may wait for storage. */
  def getOrPut(key: K, maxAgeMillis: Long)(find: => V): V = get(key, maxAgeMillis).getOrElse {
    val value = find
    put(key, value)
    value
  }
}
