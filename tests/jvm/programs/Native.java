import java.lang.reflect.Field;
import sun.misc.Unsafe;

/** Memory from sun.misc.Unsafe, filled so that it is resident. */
final class Native {
  private static final Unsafe unsafe = find();

  private Native() {}

  private static Unsafe find() {
    try {
      Field field = Unsafe.class.getDeclaredField("theUnsafe");
      field.setAccessible(true);
      return (Unsafe) field.get(null);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }

  static long allocate(long bytes) {
    long address = unsafe.allocateMemory(bytes);
    unsafe.setMemory(address, bytes, (byte) 1);
    return address;
  }

  static void free(long address) { unsafe.freeMemory(address); }
}
