import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BigIntVector;

/**
 * Usage: Arrow leak|healthy SECONDS.
 * leak: each batch's vector is never closed.
 * healthy: each is closed.
 */
public class Arrow {
  static final int ROWS = 8000;

  static void writeBatch(BufferAllocator allocator, boolean leak) {
    BigIntVector ids = new BigIntVector("id", allocator);
    ids.allocateNew(ROWS); // LEAK
    for (int i = 0; i < ROWS; i++) {
      ids.set(i, i);
    }
    if (!leak) {
      ids.close();
    }
  }

  public static void main(String[] args) throws Exception {
    boolean leak = args[0].equals("leak");
    BufferAllocator allocator = new RootAllocator();
    // The time that a slow machine takes to load Arrow does not count.
    writeBatch(allocator, false);
    long end = System.currentTimeMillis() + Long.parseLong(args[1]) * 1000;
    while (System.currentTimeMillis() < end) {
      writeBatch(allocator, leak);
      Thread.sleep(5);
    }
  }
}
