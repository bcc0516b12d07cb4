/** Keeps a thread busy in one method and then in another, for a profiler to sample. */
public final class Spin {
  private static volatile int phase;
  private static volatile long result;

  private static void duringSignals() {
    for (long value = 1; phase == 0; value = value * 31 + 7) {
      result = value;
    }
  }

  private static void afterSignals() {
    for (long value = 1; phase == 1; value = value * 37 + 5) {
      result = value;
    }
  }

  public static void main(String[] arguments) throws InterruptedException {
    Thread spinner = new Thread(() -> {
      duringSignals();
      afterSignals();
    });
    spinner.start();
    Steps.pause("spinning");
    phase = 1;
    Thread.sleep(1000);
    phase = 2;
    spinner.join();
  }
}
