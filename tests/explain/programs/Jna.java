import com.sun.jna.Memory;
import com.sun.jna.Native;
import com.sun.jna.Pointer;

/**
 * Usage: Jna leak|healthy SECONDS.
 * leak: blocks from Native.malloc are never freed.
 * healthy: Memory objects are dropped, and JNA's cleaner frees them after each collection.
 */
public class Jna {
  static final int SIZE = 64 * 1024;
  static volatile byte[] garbage;

  static void callWithRawBlock() {
    Pointer block = new Pointer(Native.malloc(SIZE)); // LEAK
    block.setMemory(0, SIZE, (byte) 1);
  }

  static void callWithMemory() {
    Memory block = new Memory(SIZE);
    block.setMemory(0, SIZE, (byte) 1);
  }

  public static void main(String[] args) throws Exception {
    boolean leak = args[0].equals("leak");
    long end = System.currentTimeMillis() + Long.parseLong(args[1]) * 1000;
    // On a slow machine too, enough garbage for two collections of a 32MB young generation.
    for (int step = 0; System.currentTimeMillis() < end || step < 2000; step++) {
      if (leak) {
        callWithRawBlock();
      } else {
        callWithMemory();
      }
      garbage = new byte[32 * 1024];
      Thread.sleep(5);
    }
  }
}
