package io.icekeel.spark

import org.apache.spark.sql.connector.write.streaming.StreamingWrite
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec

object WriteShims {

  /** What a write has asked for each of its tasks. */
  def advisedBytes(exchange: ShuffleExchangeExec): Option[Long] = exchange.advisoryPartitionSize
}

abstract class LineStreamingWrite(iceberg: StreamingWrite) extends StreamingWrite {
  override def useCommitCoordinator(): Boolean = iceberg.useCommitCoordinator()
}
