package io.icekeel.spark

import scala.reflect.ClassTag

import org.apache.spark.{Partition, TaskContext}
import org.apache.spark.rdd.RDD

/**
 * As `mapPartitions`, which would first read the function's class file and serialise it, before each stage.
 */
final class MappedRDD[T: ClassTag, U: ClassTag] private (parent: RDD[T], change: Iterator[T] => Iterator[U])
    extends RDD[U](parent) {
  override protected def getPartitions: Array[Partition] = firstParent[T].partitions

  override def compute(partition: Partition, task: TaskContext): Iterator[U] =
    change(firstParent[T].iterator(partition, task))
}

object MappedRDD {
  def apply[T: ClassTag, U: ClassTag](parent: RDD[T])(change: Iterator[T] => Iterator[U]): RDD[U] =
    new MappedRDD(parent, change)
}
