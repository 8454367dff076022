package io.icekeel.bridge;

import io.icekeel.proto.FileSummary;
import io.icekeel.proto.SendPlan;
import java.io.IOException;
import java.io.OutputStream;

/** A finished file whose bytes the library still holds. Closing it stops a send in progress. */
public final class StagedFile extends NativeHandle {
  StagedFile(long address) {
    super(address, Native::fileClose);
  }

  public synchronized FileSummary summary() throws IOException {
    return FileSummary.parseFrom(Native.fileSummary(address()));
  }

  /** Starts to send the file by native storage. */
  public synchronized void send(SendPlan plan) {
    Native.fileSend(address(), plan.toByteArray());
  }

  public synchronized void awaitSent() {
    Native.fileAwait(address());
  }

  public synchronized void copyTo(OutputStream out) throws IOException {
    long offset = 0;
    for (byte[] piece;
        (piece = Native.fileRead(address(), offset)).length > 0;
        offset += piece.length) {
      out.write(piece);
    }
  }
}
