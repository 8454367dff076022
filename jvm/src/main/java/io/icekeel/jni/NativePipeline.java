package io.icekeel.jni;

import com.google.protobuf.InvalidProtocolBufferException;
import io.icekeel.proto.Operator;
import io.icekeel.proto.Step;
import io.icekeel.proto.TaskBudget;
import java.util.Arrays;
import java.util.concurrent.Executor;
import org.apache.spark.sql.types.StructType;

/** A task's native work: a source, some stages and a sink. */
public final class NativePipeline extends NativeHandle {
  private final Executor stack;
  private final StructType[] schemas;
  private final NativeBatch[] batches;
  private NativeBatch current;
  private Thread consumer;

  /**
   * @param plan the sink
   * @param schemas of the batches that each stage doubts, and last of those that the sink takes
   * @param bridge null for a pipeline that reads no files
   */
  public NativePipeline(
      TaskBudget budget, Operator plan, StructType[] schemas, ReadBridge bridge, Executor stack) {
    super(
        call(stack, () -> Native.pipelineOpen(budget.toByteArray(), plan.toByteArray(), bridge)),
        handle -> stack.execute(() -> Native.pipelineClose(handle)));
    this.stack = stack;
    this.schemas = schemas;
    batches = new NativeBatch[schemas.length];
  }

  /** Runs until it has a batch for Spark, or needs Spark. The last step's batch is closed first. */
  public Step advance() {
    return advance(null);
  }

  synchronized Step advance(NativeWriter writer) {
    releaseBatch();
    consumer = Thread.currentThread();
    Step step = parse(call(stack, () -> Native.pipelineAdvance(handle(), writer)));
    if (step.hasBatch()) {
      int place = step.getKind() == Step.Kind.KIND_IN_DOUBT ? step.getStage() : schemas.length - 1;
      if (batches[place] == null) {
        batches[place] = new NativeBatch(schemas[place], stack);
      }
      current = batches[place];
      current.hold(step.getBatch());
    }
    return step;
  }

  private static Step parse(byte[] message) {
    try {
      return Step.parseFrom(message);
    } catch (InvalidProtocolBufferException e) {
      throw new IllegalStateException("The native library sent a step that does not parse", e);
    }
  }

  /** The batch of the last step that had one. */
  public NativeBatch batch() {
    return current;
  }

  /** Gives a stage Spark's values for the first rows that it doubts, and empties the buffer. */
  public synchronized void answer(int stage, RowBuffer answers) {
    stack.execute(
        () -> Native.pipelineAnswer(handle(), stage, answers.bytes(), answers.byteCount()));
    answers.clear();
  }

  public synchronized void offer(RowBuffer rows) {
    stack.execute(() -> Native.pipelineOfferRows(handle(), rows.bytes(), rows.byteCount()));
  }

  public synchronized void offer(NativeBatch batch, int[] columns) {
    stack.execute(() -> Native.pipelineOfferBatch(handle(), batch.handle(), columns));
  }

  public synchronized void endInput() {
    Native.pipelineEndInput(handle());
  }

  private void releaseBatch() {
    if (current != null) {
      current.release();
    }
  }

  @Override
  public synchronized void close() {
    super.close();
    // A helper thread, such as a pipe's feeder, can still be reading when its task ends. Freeing
    // the batch under it would crash the JVM.
    if (current != null && consumer != Thread.currentThread() && consumer.isAlive()) {
      current.releaseOnceUnreachable();
    } else {
      releaseBatch();
    }
    current = null;
    Arrays.fill(batches, null);
  }
}
