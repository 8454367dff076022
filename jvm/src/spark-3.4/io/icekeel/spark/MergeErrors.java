package io.icekeel.spark;

public final class MergeErrors {
  private MergeErrors() {}

  /** What a MERGE fails with when a row of its target matches twice. */
  public static RuntimeException matchedTwice() {
    return new IllegalStateException("No MERGE is rewritten on Spark 3.4");
  }
}
