package io.icekeel.bridge;

import io.icekeel.proto.ScanPlan;
import java.lang.ref.Cleaner;
import java.util.Arrays;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/** Reads one input partition. Each batch is valid until the next is asked for. */
public final class NativeScan extends NativeHandle {
  private final ArrowVector[] vectors;
  private final ColumnarBatch batch;
  private final long[] state = new long[6];
  private long exported;
  private Thread consumer;

  public static NativeScan open(ScanPlan plan, StructType schema, ReadBridge bridge) {
    ArrowVector[] vectors =
        Arrays.stream(schema.fields())
            .map(field -> new ArrowVector(field.dataType()))
            .toArray(ArrowVector[]::new);
    return new NativeScan(Native.scanOpen(plan.toByteArray(), bridge), vectors);
  }

  private NativeScan(long address, ArrowVector[] vectors) {
    super(address, Native::scanClose);
    this.vectors = vectors;
    this.batch = new ColumnarBatch(vectors);
  }

  public synchronized boolean next() {
    long scan = address();
    release();
    consumer = Thread.currentThread();
    exported = Native.scanNext(scan, state);
    if (exported != 0) {
      ArrowVector.pointAtChildren(vectors, exported);
      batch.setNumRows(ArrowArray.length(exported));
    }
    return exported != 0;
  }

  public ColumnarBatch batch() {
    return batch;
  }

  /** The batch's place among the plan's splits. */
  public int split() {
    return (int) state[0];
  }

  public long bytesDirect() {
    return state[1];
  }

  public long bytesBridged() {
    return state[2];
  }

  public long rowsDeleted() {
    return state[3];
  }

  public long rowGroupsRead() {
    return state[4];
  }

  public long rowGroupsPruned() {
    return state[5];
  }

  private void release() {
    long array = exported;
    exported = 0;
    batch.setNumRows(0);
    if (array != 0) {
      Native.batchRelease(array);
    }
  }

  @Override
  public synchronized void close() {
    super.close();
    if (exported != 0 && consumer != Thread.currentThread() && consumer.isAlive()) {
      // A helper thread, such as a pipe's feeder, can still be reading when its task ends. Freeing
      // the batch under it would crash the JVM.
      long array = exported;
      exported = 0;
      Orphans.CLEANER.register(batch, () -> Native.batchRelease(array));
    } else {
      release();
    }
  }

  private static final class Orphans {
    static final Cleaner CLEANER = Cleaner.create();
  }
}
