package io.icekeel.bridge;

import io.icekeel.proto.WritePlan;
import java.util.function.IntFunction;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.apache.spark.unsafe.Platform;

/** Encodes one task's rows. */
public final class NativeWriter extends NativeHandle {
  /** Called on the writing thread, from within the writer's methods, which it must not call. */
  public interface Host {
    int partitionOf(InternalRow row);

    /** The file is the host's to close, whatever happens. */
    void accept(StagedFile file);
  }

  private final Host host;
  private IntFunction<InternalRow> rowsInWriting;

  public NativeWriter(WritePlan plan, Host host) {
    super(Native.writerOpen(plan.toByteArray()), Native::writerClose);
    this.host = host;
  }

  /** Writes the buffered rows and empties the buffer. */
  public synchronized void write(RowBuffer rows) {
    rowsInWriting = rows::get;
    Native.writerWriteRows(address(), rows.bytes(), rows.byteCount(), this);
    rows.clear();
  }

  /** Whether a native scan read the batch. */
  public static boolean isNative(ColumnarBatch batch) {
    return batch.column(0) instanceof ArrowVector;
  }

  /** Writes columns that a native scan has just read, in the layout of the plan's columns. */
  public synchronized void write(ColumnarBatch batch) {
    long[] arrays = new long[batch.numCols()];
    for (int column = 0; column < arrays.length; column++) {
      arrays[column] = ((ArrowVector) batch.column(column)).array();
    }
    rowsInWriting = batch::getRow;
    long root = ArrowArray.allocateStruct(batch.numRows(), arrays);
    try {
      Native.writerWriteBatch(address(), root, this);
    } finally {
      Platform.freeMemory(root);
    }
  }

  /** Ends every file. */
  public synchronized void finish() {
    Native.writerFinish(address(), this);
  }

  /** Called by the library. */
  private int partitionOf(int row) {
    return host.partitionOf(rowsInWriting.apply(row));
  }

  /** Called by the library. */
  private void accept(long file) {
    host.accept(new StagedFile(file));
  }
}
