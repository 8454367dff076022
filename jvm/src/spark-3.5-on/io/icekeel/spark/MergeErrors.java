package io.icekeel.spark;

import org.apache.spark.sql.errors.QueryExecutionErrors;

public final class MergeErrors {
  private MergeErrors() {}

  /** What a MERGE fails with when a row of its target matches twice. */
  public static RuntimeException matchedTwice() {
    return QueryExecutionErrors.mergeCardinalityViolationError();
  }
}
