package io.icekeel.spark

import org.apache.spark.sql.connector.write.streaming.StreamingWrite
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec

object WriteShims {
  def advisedBytes(exchange: ShuffleExchangeExec): Option[Long] = None
}

abstract class LineStreamingWrite(iceberg: StreamingWrite) extends StreamingWrite
