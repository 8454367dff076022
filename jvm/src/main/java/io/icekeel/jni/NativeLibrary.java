package io.icekeel.jni;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.StandardCopyOption;
import java.util.Locale;
import java.util.Optional;
import java.util.ResourceBundle;
import org.slf4j.LoggerFactory;

/** Loads the native library from the jar, once for each process. */
public final class NativeLibrary {
  /** The jar's version, which its library must have too. */
  private static final String RELEASE =
      "Icekeel " + ResourceBundle.getBundle("io.icekeel.jni.release").getString("version");

  private static Optional<String> failure;

  private NativeLibrary() {}

  /**
   * Returns why the library is not usable, if it is not. Only the first call tries, and logs.
   *
   * @param directory where to unpack the library. It must allow execution.
   */
  public static synchronized Optional<String> load(String directory) {
    if (failure == null) {
      try {
        unpackAndLoad(Paths.get(directory));
        String found = Native.initialize();
        if (!found.equals(RELEASE)) {
          throw new UnsatisfiedLinkError(
              "the jar is " + RELEASE + " and the library that it found is " + found);
        }
        LoggerFactory.getLogger(NativeLibrary.class).info("Loaded {}", found);
        failure = Optional.empty();
      } catch (IOException | LinkageError | RuntimeException e) {
        failure = Optional.of(e.toString());
        LoggerFactory.getLogger(NativeLibrary.class)
            .warn(
                "Icekeel cannot load its native library, so iceberg-java does the work here: {}",
                e.toString());
      }
    }
    return failure;
  }

  private static void unpackAndLoad(Path directory) throws IOException {
    String system = System.getProperty("os.name").toLowerCase(Locale.ROOT).replace(" ", "");
    String platform = system + "-" + System.getProperty("os.arch");
    String name = System.mapLibraryName("icekeel");
    try (InputStream packed =
        NativeLibrary.class.getResourceAsStream("/io/icekeel/native/" + platform + "/" + name)) {
      if (packed == null) {
        throw new FileNotFoundException("the jar has no library for " + platform);
      }
      // A directory of our own keeps other users from swapping the file before it is loaded.
      Path privateDirectory = Files.createTempDirectory(directory, "icekeel-");
      Path library = privateDirectory.resolve(name).toAbsolutePath();
      try {
        Files.copy(packed, library, StandardCopyOption.REPLACE_EXISTING);
        System.load(library.toString());
      } finally {
        Files.deleteIfExists(library);
        Files.delete(privateDirectory);
      }
    }
  }
}
