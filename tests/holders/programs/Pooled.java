import java.lang.reflect.Method;
import java.util.ArrayDeque;
import java.util.Queue;

/** Takes 300 buffers of 64 KB from Netty's pool, queues a third of them and drops the rest unreleased. */
public final class Pooled {
  static final Queue<Object> pending = new ArrayDeque<>();

  private Pooled() {}

  public static void main(String[] args) throws Exception {
    Class<?> type = Class.forName("io.netty.buffer.PooledByteBufAllocator");
    Object pool = type.getField("DEFAULT").get(null);
    Method take = type.getMethod("directBuffer", int.class);
    for (int i = 0; i < 300; i++) {
      Object buffer = take.invoke(pool, 64 << 10);
      if (i % 3 == 0) pending.add(buffer);
    }
    Steps.pause("ready");
  }
}
