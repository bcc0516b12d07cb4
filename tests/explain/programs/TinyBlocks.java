import java.lang.reflect.Field;
import sun.misc.Unsafe;

/**
 * Usage: TinyBlocks leak|healthy SECONDS.
 * leak: each request loses a block of 16 bytes, about 8,000 a second.
 * healthy: each is freed.
 */
public class TinyBlocks {
  static void handle(Unsafe unsafe, boolean leak) {
    long handle = unsafe.allocateMemory(16); // LEAK
    unsafe.putLong(handle, 1);
    if (!leak) {
      unsafe.freeMemory(handle);
    }
  }

  public static void main(String[] args) throws Exception {
    boolean leak = args[0].equals("leak");
    long end = System.currentTimeMillis() + Long.parseLong(args[1]) * 1000;
    Field field = Unsafe.class.getDeclaredField("theUnsafe");
    field.setAccessible(true);
    Unsafe unsafe = (Unsafe) field.get(null);
    // A slow machine must do enough work too.
    for (int round = 0; System.currentTimeMillis() < end || round < 1200; round++) {
      for (int i = 0; i < 40; i++) {
        handle(unsafe, leak);
      }
      Thread.sleep(5);
    }
  }
}
