package io.icekeel.spark;

import java.io.OutputStream;
import java.lang.reflect.Field;
import java.util.function.Supplier;
import org.apache.hadoop.fs.FileSystem;
import org.apache.spark.MapOutputStatistics;
import org.apache.spark.PartitionIdPassthrough;
import org.apache.spark.Partitioner;
import org.apache.spark.RangePartitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.TaskContext$;
import org.apache.spark.TaskKilledException;
import org.apache.spark.deploy.SparkHadoopUtil;
import org.apache.spark.executor.CommitDeniedException;
import org.apache.spark.executor.TaskMetrics;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.shuffle.sort.SerializedShuffleHandle;
import org.apache.spark.sql.catalyst.expressions.BinaryArithmetic;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.internal.SQLConf$;
import org.apache.spark.storage.ShuffleBlockId;
import org.apache.spark.util.AccumulatorV2;
import org.apache.spark.util.TaskCompletionListener;
import org.apache.spark.util.Utils;
import scala.Enumeration;
import scala.Function0;
import scala.collection.Iterator;
import scala.concurrent.Future;

/** Calls that Spark hides from Scala code outside its own packages. */
public final class SparkInternals {
  private SparkInternals() {}

  public static boolean taskIsOver() {
    TaskContext task = TaskContext.get();
    return task != null && (task.isInterrupted() || task.isCompleted());
  }

  /** For a thread that has no task of its own. */
  public static void runAs(TaskContext task, Runnable work) {
    TaskContext$.MODULE$.setTaskContext(task);
    try {
      work.run();
    } finally {
      TaskContext$.MODULE$.unset();
    }
  }

  public static <T> T outsideTask(Supplier<T> work) {
    TaskContext task = TaskContext.get();
    TaskContext$.MODULE$.unset();
    try {
      return work.get();
    } finally {
      TaskContext$.MODULE$.setTaskContext(task);
    }
  }

  /** An operator takes the session of the thread that makes it. */
  public static <T> T inSessionOf(SparkPlan plan, Supplier<T> work) {
    return plan.session().withActive(work::get);
  }

  public static RuntimeException taskKilled() {
    TaskContext task = TaskContext.get();
    boolean hasReason = task != null && task.getKillReason().isDefined();
    return new TaskKilledException(hasReason ? task.getKillReason().get() : "interrupted");
  }

  /** Fails unless this attempt is the one, of those that run the same task, that may commit. */
  public static void claimCommit() throws CommitDeniedException {
    TaskContext task = TaskContext.get();
    int stage = task.stageId();
    if (!SparkEnv.get()
        .outputCommitCoordinator()
        .canCommit(stage, task.stageAttemptNumber(), task.partitionId(), task.attemptNumber())) {
      throw new CommitDeniedException(
          "Another attempt at this task has finished",
          stage,
          task.partitionId(),
          task.attemptNumber());
    }
  }

  /**
   * Spark asks a writer for its metrics only before the commit, in which the last files are sent.
   */
  public static void setTaskMetric(String description, long value) {
    Iterator<AccumulatorV2<?, ?>> metrics =
        TaskContext.get().taskMetrics().accumulators().iterator();
    while (metrics.hasNext()) {
      AccumulatorV2<?, ?> metric = metrics.next();
      if (metric instanceof SQLMetric && metric.name().contains(description)) {
        ((SQLMetric) metric).set(value);
      }
    }
  }

  /**
   * Spark counts the rows that a reader gives it, which are fewer than a filtering scan has read.
   */
  public static void addInputRecords(long records) {
    TaskContext.get().taskMetrics().inputMetrics().incRecordsRead(records);
  }

  public static long inputRecords() {
    return TaskContext.get().taskMetrics().inputMetrics().recordsRead();
  }

  public static void addShuffleRecordsWritten(long records) {
    TaskContext.get().taskMetrics().shuffleWriteMetrics().incRecordsWritten(records);
  }

  public static void addShuffleRecordsRead(long records) {
    TaskMetrics metrics = TaskContext.get().taskMetrics();
    metrics.createTempShuffleReadMetrics().incRecordsRead(records);
    metrics.mergeShuffleReadMetrics();
  }

  public static void addSpilledBytes(long bytes) {
    TaskContext.get().taskMetrics().incDiskBytesSpilled(bytes);
  }

  /** With the shuffle's codec, if it has one. */
  public static OutputStream compressAsShuffle(OutputStream stream) {
    return SparkEnv.get()
        .serializerManager()
        .wrapForCompression(new ShuffleBlockId(0, 0, 0), stream);
  }

  /** For records whose key is their partition. */
  public static Partitioner partitionsAsKeys(int partitions) {
    return new PartitionIdPassthrough(partitions);
  }

  /** The handle by which Spark's shuffle manager chooses a writer. */
  public static ShuffleHandle shuffleHandle(
      ShuffleDependency<?, ?, ?> shuffle, boolean writesOneFile) {
    return writesOneFile
        ? serializedHandle(shuffle)
        : SparkEnv.get().shuffleManager().registerShuffle(shuffle.shuffleId(), shuffle);
  }

  @SuppressWarnings("unchecked")
  private static <K, V> ShuffleHandle serializedHandle(ShuffleDependency<K, V, ?> shuffle) {
    return new SerializedShuffleHandle<>(shuffle.shuffleId(), (ShuffleDependency<K, V, V>) shuffle);
  }

  /** {@code T} is Spark's {@code MapOutputStatistics}, which Scala code here cannot name. */
  @SuppressWarnings("unchecked")
  public static <T> Future<T> submitMapStage(
      SparkContext context, ShuffleDependency<?, ?, ?> shuffle) {
    return (Future<T>) context.submitMapStage(shuffle);
  }

  /** Takes the result of {@link #submitMapStage}. */
  public static long[] partitionBytes(Object statistics) {
    return ((MapOutputStatistics) statistics).bytesByPartitionId();
  }

  /** Counts what this thread reads from now on as the task's input, as a scan's task does. */
  public static void countInputBytes(TaskContext task) {
    Function0<Object> bytesRead = SparkHadoopUtil.get().getFSBytesReadOnThreadCallback();
    task.addTaskCompletionListener(
        (TaskCompletionListener)
            ended -> ended.taskMetrics().inputMetrics().incBytesRead((Long) bytesRead.apply()));
  }

  /** The last key of each range but the last. */
  public static Object[] rangeBounds(RangePartitioner<?, ?> ranges)
      throws ReflectiveOperationException {
    Field bounds = RangePartitioner.class.getDeclaredField("rangeBounds");
    bounds.setAccessible(true);
    return (Object[]) bounds.get(ranges);
  }

  public static Enumeration.Value evalMode(BinaryArithmetic math) {
    return math.evalMode();
  }

  public static String bytesText(long bytes) {
    return Utils.bytesToString(bytes);
  }

  public static String millisText(long millis) {
    return Utils.msDurationToString(millis);
  }

  /** Counts what this thread writes to Hadoop's file systems from now on. */
  public static Function0<Object> bytesWrittenFromNow() {
    return SparkHadoopUtil.get().getFSBytesWrittenOnThreadCallback();
  }

  public static long inputBytes(TaskContext task) {
    return task.taskMetrics().inputMetrics().bytesRead();
  }

  /** Has {@code SET} show a setting. Spark refuses to be told twice, as by two class loaders. */
  public static void declareSetting(String key, String defaultValue, String doc) {
    synchronized (SQLConf.class) {
      if (!SQLConf$.MODULE$.containsConfigKey(key)) {
        SQLConf.buildConf(key).doc(doc).stringConf().createWithDefault(defaultValue);
      }
    }
  }

  public static String localDirectory() {
    return Utils.getLocalDir(SparkEnv.get().conf());
  }

  /**
   * Spark takes a task's input size from these, and would overwrite a figure that we set ourselves.
   */
  @SuppressWarnings("deprecation")
  public static FileSystem.Statistics inputStatistics() {
    return FileSystem.getStatistics("icekeel", FileSystem.class);
  }
}
