package io.icekeel.write

import io.icekeel.bridge.Library
import io.icekeel.plan.Route
import io.icekeel.proto.{FileAttributes, ParquetLayout}
import org.apache.spark.sql.types.StructType

/** What the driver decided for every task of one write. */
final case class WriteJob(
    rowSchema: StructType,
    route: Route,
    library: Library,
    layout: ParquetLayout,
    attributes: FileAttributes,
    memoryBytes: Long)
