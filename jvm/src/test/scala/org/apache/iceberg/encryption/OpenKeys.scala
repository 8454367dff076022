package org.apache.iceberg.encryption

import java.nio.ByteBuffer
import java.util.{Map => JMap}

/** Wraps no key at all. It lies in Iceberg's package, to which 1.5 keeps the interface. */
class OpenKeys extends KeyManagementClient {
  override def wrapKey(key: ByteBuffer, wrappingKeyId: String): ByteBuffer = key.duplicate
  override def unwrapKey(wrapped: ByteBuffer, wrappingKeyId: String): ByteBuffer = wrapped.duplicate
  override def initialize(properties: JMap[String, String]): Unit = ()
}
