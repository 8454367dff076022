package io.icekeel.dev;

import java.util.concurrent.TimeoutException;
import org.apache.spark.SparkContext;

/** Spark hides its listener bus from Scala code outside its own packages. */
public final class ListenerBus {
  private ListenerBus() {}

  public static void drain(SparkContext spark) throws TimeoutException {
    spark.listenerBus().waitUntilEmpty(60_000);
  }
}
