package io.icekeel.jni;

import io.icekeel.proto.Leftover;
import io.icekeel.proto.Operator;
import io.icekeel.proto.Step;
import io.icekeel.proto.TaskBudget;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.IntFunction;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.StructType;

/** Feeds a pipeline whose source is Spark and whose sink is Parquet files. */
public final class NativeWriter implements AutoCloseable {
  /** Called from within the writer's methods, which it must not call, on the writer's stack. */
  public interface Host {
    int partitionOf(InternalRow row);

    /** The file is the host's to close, whatever happens. */
    void accept(StagedFile file);
  }

  private final NativePipeline pipeline;
  private final Host host;
  private IntFunction<InternalRow> rowsInWriting;

  /** {@code bridge} is null unless the plan has an original. */
  public NativeWriter(
      TaskBudget budget, Operator plan, ReadBridge bridge, Host host, Executor stack) {
    pipeline = new NativePipeline(budget, plan, new StructType[0], bridge, stack);
    this.host = host;
  }

  /** Takes all the rows, or else none and says why. It can be finished either way. */
  public Optional<Leftover> write(RowBuffer rows) {
    rowsInWriting = rows::get;
    pipeline.offer(rows);
    return advance();
  }

  /** The same for some columns of another pipeline's batch, which {@code rows} shows. */
  public Optional<Leftover> write(NativeBatch batch, int[] columns, IntFunction<InternalRow> rows) {
    rowsInWriting = rows;
    pipeline.offer(batch, columns);
    return advance();
  }

  private Optional<Leftover> advance() {
    return Optional.of(pipeline.advance(this)).filter(Step::hasLeftover).map(Step::getLeftover);
  }

  /** Ends every file. */
  public void finish() {
    pipeline.endInput();
    pipeline.advance(this);
  }

  @Override
  public void close() {
    pipeline.close();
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
