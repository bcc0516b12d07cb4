import java.nio.ByteBuffer;

/** Passes 200 MB while one thread is in a compiled loop that has no safepoint. It needs JDK 8's C2. */
public final class Unstoppable {
  static volatile long sink;
  static volatile boolean spins;

  private Unstoppable() {}

  static long spin(int rounds) {
    long value = 1;
    for (int i = 0; i < rounds; i++) {
      for (int j = 0; j < rounds; j++) {
        value = value * 6364136223846793005L + j;
      }
    }
    return value;
  }

  public static void main(String[] args) throws Exception {
    for (int i = 0; i < 20_000; i++) {
      sink = spin(10);
    }
    Thread spinner = new Thread(() -> sink = spin((spins = true) ? Integer.MAX_VALUE - 1 : 0));
    spinner.start();
    while (!spins) {
      Thread.yield();
    }
    sink = ByteBuffer.allocateDirect(250 << 20).capacity();
  }
}
