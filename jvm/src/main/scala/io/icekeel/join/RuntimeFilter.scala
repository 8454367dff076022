package io.icekeel.join

import io.icekeel.functions.{Expressions, InKeySet}
import io.icekeel.functions.Expressions.allOf
import io.icekeel.proto
import org.apache.spark.sql.catalyst.expressions.{Left => _, Right => _, _}

/**
 * Lets a scan leave out the rows whose `keys` are not among `source`'s, which a join above it would drop.
 *
 * @param columns
 *   the scan's own, which `keys` are over
 * @param isFirm
 *   whether it must drop all of a key's rows or none, as under an aggregate
 */
final case class RuntimeFilter(
    columns: Seq[Attribute],
    keys: Seq[Expression],
    source: KeySource,
    isFirm: Boolean) {

  /** Equal for equal work, whatever ids Spark has given the columns. */
  def identity: Any =
    (keys.map(BindReferences.bindReference(_, columns).canonicalized), source.identity, isFirm)

  /** Call it on the driver, as the scan starts to run. Or why the scan does without. */
  def tests(mostBytes: Long): Either[String, RuntimeFilter.Tests] =
    source.within(mostBytes).flatMap { case (set, ofKeys) =>
      val known = keys.zip(ofKeys).filterNot(_._2.isUnknown)
      val skipping = known.flatMap {
        case (key, KeyValues(Seq(), _)) => Seq(IsNull(key))
        case (key, KeyValues(values, true)) => Seq(In(key, values.map(Literal(_, key.dataType))))
        case (key, KeyValues(values, _)) =>
          Seq(
            GreaterThanOrEqual(key, Literal(values.head, key.dataType)),
            LessThanOrEqual(key, Literal(values.last, key.dataType)))
      }
      val inSet = InKeySet(KeySummary.wordOf(keys), set, KeySummary.isHashed(keys), mayRest = !isFirm)
      // A bloom filter passes some keys that the lists and bounds rule out, in just the pages that are read.
      val ofRows = inSet +: skipping.filter(_ => isFirm && set.lowest.isEmpty)
      val ofFiles = known.collect { case (column: Attribute, values) => (column.name, values) }
      val expressions = new Expressions(columns)
      for (native <- allOf(ofRows.map(expressions.value));
        nativeSkipping <- allOf(skipping.map(expressions.value)))
        yield RuntimeFilter.Tests(ofRows.zip(native), nativeSkipping, ofFiles)
    }
}

object RuntimeFilter {

  /** `skipping` is for row groups and pages, and `ofFiles` has the values of those keys that are columns. */
  final case class Tests(
      ofRows: Seq[(Expression, proto.Expression)],
      skipping: Seq[proto.Expression],
      ofFiles: Seq[(String, KeyValues)])

  def describe(keys: Seq[Expression]): String = keys.mkString("IcekeelRuntimeFilter[", ", ", "]")
}
