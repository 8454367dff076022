package io.icekeel.read

import java.util.Arrays

/** Some files, by hashes of their locations, so it may include a few others. */
final class FileChoice(locations: Iterable[String]) extends Serializable {
  private val hashes: Array[Int] = locations.iterator.map(_.hashCode).toArray.sorted

  def includes(location: String): Boolean = Arrays.binarySearch(hashes, location.hashCode) >= 0
}
