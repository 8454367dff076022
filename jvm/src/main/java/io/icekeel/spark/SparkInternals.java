package io.icekeel.spark;

import org.apache.hadoop.fs.FileSystem;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.TaskKilledException;
import org.apache.spark.rdd.InputFileBlockHolder;
import org.apache.spark.util.Utils;

/** Calls that Spark hides from Scala code outside its own packages. */
public final class SparkInternals {
  private SparkInternals() {}

  public static boolean taskIsOver() {
    TaskContext task = TaskContext.get();
    return task != null && (task.isInterrupted() || task.isCompleted());
  }

  public static RuntimeException taskKilled() {
    TaskContext task = TaskContext.get();
    boolean hasReason = task != null && task.getKillReason().isDefined();
    return new TaskKilledException(hasReason ? task.getKillReason().get() : "interrupted");
  }

  /** Feeds {@code input_file_name()} and its kin. */
  public static void setInputFile(String location, long start, long length) {
    InputFileBlockHolder.set(location, start, length);
  }

  public static void unsetInputFile() {
    InputFileBlockHolder.unset();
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
