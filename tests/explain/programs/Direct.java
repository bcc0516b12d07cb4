import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * Usage: Direct leak|healthy SECONDS. Meant for a JDK whose libjvm.so is stripped.
 * leak: a direct buffer is allocated for each request, and kept.
 * healthy: one buffer is reused.
 */
public class Direct {
  static final List<ByteBuffer> KEPT = new ArrayList<>();

  public static void main(String[] args) throws Exception {
    boolean leak = args[0].equals("leak");
    long end = System.currentTimeMillis() + Long.parseLong(args[1]) * 1000;
    // A slow machine must do enough work too.
    for (int round = 0; System.currentTimeMillis() < end || round < 1200; round++) {
      if (leak || KEPT.isEmpty()) {
        KEPT.add(ByteBuffer.allocateDirect(64 * 1024)); // LEAK
      }
      KEPT.get(KEPT.size() - 1).putLong(0, end);
      Thread.sleep(5);
    }
  }
}
