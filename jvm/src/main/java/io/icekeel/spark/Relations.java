package io.icekeel.spark;

import java.util.function.Predicate;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.joins.EmptyHashedRelation$;
import org.apache.spark.sql.execution.joins.HashedRelation;
import org.apache.spark.sql.execution.joins.HashedRelationWithAllNullKeys$;
import org.apache.spark.sql.execution.joins.UnsafeHashedRelation;
import org.apache.spark.sql.execution.joins.ValueRowWithKeyIndex;
import scala.collection.Iterator;

/** Reads the value of a hash join's broadcast, whose classes Spark hides from Scala code. */
public final class Relations {
  private Relations() {}

  /** Whether its side had no row at all. */
  public static boolean isEmpty(Object relation) {
    return relation instanceof EmptyHashedRelation$;
  }

  /** For {@code NOT IN}, Spark keeps nothing else of a side that has a null key. */
  public static boolean hasNullKey(Object relation) {
    return relation instanceof HashedRelationWithAllNullKeys$;
  }

  /** Shows each row as an {@code UnsafeRow}, until {@code take} turns one down. */
  public static boolean forAllRows(Object relation, Predicate<InternalRow> take) {
    HashedRelation own = ((HashedRelation) relation).asReadOnlyCopy();
    // This kind lists a key once for each of its rows.
    if (own instanceof UnsafeHashedRelation) {
      for (Iterator<ValueRowWithKeyIndex> rows = own.valuesWithKeyIndex(); rows.hasNext(); ) {
        if (!take.test(rows.next().getValue())) {
          return false;
        }
      }
      return true;
    }
    for (Iterator<InternalRow> keys = own.keys(); keys.hasNext(); ) {
      for (Iterator<InternalRow> rows = own.get(keys.next()); rows != null && rows.hasNext(); ) {
        if (!take.test(rows.next())) {
          return false;
        }
      }
    }
    return true;
  }
}
