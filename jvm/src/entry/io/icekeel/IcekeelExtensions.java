package io.icekeel;

import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.SparkSessionExtensionsProvider;
import org.slf4j.LoggerFactory;
import scala.runtime.BoxedUnit;

/** Named in {@code spark.sql.extensions}, by the user or by {@link IcekeelPlugin}. */
public class IcekeelExtensions implements SparkSessionExtensionsProvider {
  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    try {
      Hooks.addTo(extensions);
    } catch (UnsupportedClassVersionError newerJava) {
      LoggerFactory.getLogger(getClass())
          .warn(
              "Icekeel falls back to iceberg-java [spark-version: this jar is for Spark 4, which"
                  + " does not run on Java {}, so use the Icekeel jar for your Spark]",
              System.getProperty("java.version"));
    }
    return BoxedUnit.UNIT;
  }
}
