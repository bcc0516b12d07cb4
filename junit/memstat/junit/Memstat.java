package memstat.junit;

import java.io.File;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.security.CodeSource;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.extension.ExtensionConfigurationException;

/** Runs the memstat command on this JVM. Whatever keeps it from measuring is thrown, and fails the test. */
final class Memstat implements AutoCloseable {
  static final String COMMAND_PARAMETER = "memstat.command";

  private static final int OVER_BUDGET = 1;
  private static final String BEFORE = "before.json";
  private static final String AFTER = "after.json";
  private static final String REPORT = "report.txt";
  private static final String ERRORS = "errors.txt";

  private final String command;
  private final String pid;
  private final Path folder;

  Memstat(Optional<String> configuredCommand) throws IOException {
    command = configuredCommand.map(Memstat::absolute).orElseGet(Memstat::findCommand);
    pid = Files.readSymbolicLink(Paths.get("/proc/self")).toString();
    folder = Files.createTempDirectory("memstat-junit");
  }

  /** The command runs in another folder. */
  private static String absolute(String command) {
    return command.contains("/") ? new File(command).getAbsolutePath() : command;
  }

  /** The one that was installed or built with this jar, or else the one on PATH. */
  private static String findCommand() {
    CodeSource source = Memstat.class.getProtectionDomain().getCodeSource();
    if (source == null || !"file".equals(source.getLocation().getProtocol())) return "memstat";
    try {
      Path jar = Paths.get(source.getLocation().toURI());
      for (String place : Arrays.asList("../../bin/memstat", "../analyzer/memstat")) {
        Path beside = jar.resolveSibling(place);
        if (Files.isRegularFile(beside) && Files.isExecutable(beside)) return beside.toString();
      }
      return "memstat";
    } catch (URISyntaxException unusable) {
      return "memstat";
    }
  }

  void attach() throws IOException, InterruptedException { run(REPORT, "attach", pid); }

  void dumpBefore() throws IOException, InterruptedException { dump(BEFORE); }

  /** The report, if growth since dumpBefore is over one of the limits. */
  Optional<String> checkGrowth(String[] limits) throws IOException, InterruptedException {
    dump(AFTER);
    List<String> arguments = new ArrayList<>(Arrays.asList("diff", BEFORE, AFTER, "--format", "verdict"));
    for (String limit : limits) {
      arguments.add("--max-growth=" + limit);
    }
    return run(REPORT, arguments.toArray(new String[0])) == OVER_BUDGET ? Optional.of(read(REPORT))
                                                                        : Optional.empty();
  }

  private void dump(String file) throws IOException, InterruptedException {
    run(file, "dump", pid, "--no-save", "--format", "json");
  }

  private int run(String outputFile, String... arguments) throws IOException, InterruptedException {
    ProcessBuilder builder = new ProcessBuilder(command);
    builder.command().addAll(Arrays.asList(arguments));
    // The command is not to be tracked itself.
    builder.environment().remove("LD_PRELOAD");
    builder.directory(folder.toFile());
    builder.redirectOutput(folder.resolve(outputFile).toFile())
        .redirectError(folder.resolve(ERRORS).toFile());
    Process process;
    try {
      process = builder.start();
    } catch (IOException cause) {
      throw new ExtensionConfigurationException(
          "Cannot run " + command + ": put memstat on PATH, or set -D" + COMMAND_PARAMETER, cause);
    }
    try {
      int status = process.waitFor();
      if (status == 0 || (status == OVER_BUDGET && arguments[0].equals("diff"))) return status;
      throw new ExtensionConfigurationException(
          "memstat " + arguments[0] + " exited with " + status + ": " + read(ERRORS).trim());
    } finally {
      process.destroy();
    }
  }

  private String read(String file) throws IOException {
    return new String(Files.readAllBytes(folder.resolve(file)), StandardCharsets.UTF_8);
  }

  @Override
  public void close() throws IOException {
    for (String file : Arrays.asList(BEFORE, AFTER, REPORT, ERRORS)) {
      Files.deleteIfExists(folder.resolve(file));
    }
    Files.delete(folder);
  }
}
