import java.io.File;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.platform.engine.DiscoverySelector;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/**
 * Runs the classes or JUnit ids in each {@code .todo} file of a directory, and leaves their output
 * in a {@code .log} file. Several processes can share the directory.
 */
public final class RunTests implements TestExecutionListener {
  public static void main(String[] args) throws IOException {
    File[] all = new File(args[0]).listFiles((directory, name) -> name.endsWith(".todo"));
    Arrays.sort(all);
    for (File todo : all) {
      String stem = todo.getPath().replaceAll("todo$", "");
      File claimed = new File(stem + "running");
      if (todo.renameTo(claimed)) {
        run(Files.readAllLines(claimed.toPath()), claimed);
        Files.move(claimed.toPath(), Path.of(stem + "log"));
      }
    }
    // Hive's metastore leaves threads behind.
    System.exit(0);
  }

  private static void run(List<String> ids, File log) throws IOException {
    try (PrintStream output = new PrintStream(log)) {
      System.setOut(output);
      System.setErr(output);
      List<DiscoverySelector> selectors = ids.stream().map(RunTests::selector).toList();
      LauncherFactory.create()
          .execute(
              LauncherDiscoveryRequestBuilder.request().selectors(selectors).build(),
              new RunTests());
    }
  }

  /** A class's name also suits an abstract class, whose id JUnit would refuse. */
  private static DiscoverySelector selector(String id) {
    return id.startsWith("[")
        ? DiscoverySelectors.selectUniqueId(id)
        : DiscoverySelectors.selectClass(id);
  }

  @Override
  public void executionFinished(TestIdentifier test, TestExecutionResult result) {
    boolean failed = result.getStatus() == TestExecutionResult.Status.FAILED;
    if (failed || test.isTest()) {
      System.out.printf("%n%s %s%n", result.getStatus(), test.getUniqueId());
    }
    if (failed) {
      result.getThrowable().ifPresent(Throwable::printStackTrace);
    }
  }
}
