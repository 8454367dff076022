package io.icekeel.bridge;

import io.icekeel.proto.WritePlan;
import java.util.Optional;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.apache.spark.unsafe.Platform;

/** Encodes one task's rows. Each row comes with the number of its partition. */
public final class NativeWriter extends NativeHandle {
  public NativeWriter(WritePlan plan) {
    super(Native.writerOpen(plan.toByteArray()), Native::writerClose);
  }

  /** Writes the buffered rows and empties the buffer. */
  public void write(RowBuffer rows, int[] partitions) {
    write(rows.export(), rows.size(), partitions);
    rows.clear();
  }

  /** Writes columns that a native scan has just read, in the layout of the plan's columns. */
  public void write(ColumnarBatch batch, int[] partitions) {
    long[] arrays = new long[batch.numCols()];
    for (int column = 0; column < arrays.length; column++) {
      arrays[column] = ((ArrowVector) batch.column(column)).array();
    }
    write(arrays, batch.numRows(), partitions);
  }

  private synchronized void write(long[] columns, int rows, int[] partitions) {
    long root = Platform.allocateMemory(ArrowArray.bytesFor(1, columns.length));
    try {
      ArrowArray.fill(root, rows, 0, new long[1], columns);
      Native.writerWrite(address(), root, partitions);
    } finally {
      Platform.freeMemory(root);
    }
  }

  public synchronized void finishPartition(int partition) {
    Native.writerFinishPartition(address(), partition);
  }

  public synchronized Optional<StagedFile> takeFinishedFile() {
    long file = Native.writerTakeFile(address());
    return file == 0 ? Optional.empty() : Optional.of(new StagedFile(file));
  }
}
