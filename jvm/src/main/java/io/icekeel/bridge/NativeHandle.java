package io.icekeel.bridge;

import java.util.function.LongConsumer;

/**
 * Owns a native object. A subclass uses {@link #address} only in synchronized methods, so a close
 * from another thread waits for the call in progress.
 */
abstract class NativeHandle implements AutoCloseable {
  private final LongConsumer free;
  private long address;

  NativeHandle(long address, LongConsumer free) {
    this.address = address;
    this.free = free;
  }

  final long address() {
    if (address == 0) {
      throw new IllegalStateException(getClass().getSimpleName() + " is closed");
    }
    return address;
  }

  @Override
  public synchronized void close() {
    long open = address;
    address = 0;
    if (open != 0) {
      free.accept(open);
    }
  }
}
