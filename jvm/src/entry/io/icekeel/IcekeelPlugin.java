package io.icekeel;

import java.util.Arrays;
import java.util.Collections;
import java.util.Map;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.apache.spark.api.plugin.SparkPlugin;

/** Named in {@code spark.plugins}. All it does is add {@link IcekeelExtensions} to each session. */
public final class IcekeelPlugin implements SparkPlugin {
  private static final String EXTENSIONS_KEY = "spark.sql.extensions";
  private static final String EXTENSIONS_CLASS = "io.icekeel.IcekeelExtensions";

  @Override
  public DriverPlugin driverPlugin() {
    return new DriverPlugin() {
      @Override
      public Map<String, String> init(SparkContext spark, PluginContext context) {
        SparkConf conf = context.conf();
        String existing = conf.get(EXTENSIONS_KEY, "").trim();
        if (!Arrays.asList(existing.split("\\s*,\\s*")).contains(EXTENSIONS_CLASS)) {
          conf.set(
              EXTENSIONS_KEY,
              existing.isEmpty() ? EXTENSIONS_CLASS : existing + "," + EXTENSIONS_CLASS);
        }
        return Collections.emptyMap();
      }
    };
  }

  @Override
  public ExecutorPlugin executorPlugin() {
    return null;
  }
}
