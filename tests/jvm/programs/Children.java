import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.zip.Deflater;

/** Starts child processes, good and missing, while other threads allocate. Keeps 10 Deflaters. */
public final class Children {
  private static final Deflater[] kept = new Deflater[10];
  private static volatile boolean done;

  private static void allocate() {
    while (!done) {
      new Deflater().end();
      java.util.concurrent.locks.LockSupport.parkNanos(200_000);
    }
  }

  private static void launch(int number) throws IOException, InterruptedException {
    Process child = new ProcessBuilder("echo", "child", "" + number).redirectErrorStream(true).start();
    try (BufferedReader lines = new BufferedReader(new InputStreamReader(child.getInputStream()))) {
      if (!lines.readLine().equals("child " + number) || lines.readLine() != null || child.waitFor() != 0) {
        throw new IllegalStateException("child " + number + " went wrong");
      }
    }
    if (number % 10 != 0) return;
    try {
      new ProcessBuilder("/no/such/program").start();
    } catch (IOException expected) {
      return;
    }
    throw new IllegalStateException("a missing program started");
  }

  public static void main(String[] arguments) throws IOException, InterruptedException {
    java.util.Arrays.setAll(kept, index -> new Deflater());
    Thread[] threads = {new Thread(Children::allocate), new Thread(Children::allocate)};
    for (Thread thread : threads) {
      thread.start();
    }
    try {
      for (int number = 0; number < Integer.parseInt(arguments[0]); ++number) {
        launch(number);
      }
    } finally {
      done = true;
    }
    for (Thread thread : threads) {
      thread.join();
    }
    Steps.pause("launched");
  }
}
