import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Twelve threads of one executor each keep a direct buffer. Three collections come between its pauses. */
public final class Pools {
  private static final List<ByteBuffer> kept = new CopyOnWriteArrayList<>();

  public static void main(String[] arguments) throws Exception {
    ExecutorService executor = Executors.newFixedThreadPool(12);
    for (int count = 0; count < 12; count++) {
      executor.submit(() -> kept.add(ByteBuffer.allocateDirect(1 << 20))).get();
    }
    Steps.pause("filled");
    for (int count = 0; count < 3; count++) {
      System.gc();
    }
    Steps.pause("collected");
    executor.shutdown();
  }
}
