import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import java.util.ArrayDeque;

/**
 * Usage: NettyPool leak|healthy SECONDS.
 * leak: one request in four is rejected, and its pooled buffer is never released.
 * healthy: the requests in flight rise to a bound of 96MB in the first half, and stay there.
 */
public class NettyPool {
  static final ByteBufAllocator POOL = ByteBufAllocator.DEFAULT;
  static final int SIZE = 64 * 1024;
  static final byte[] BODY = new byte[SIZE];

  static ByteBuf readRequest() { return POOL.directBuffer(SIZE).writeBytes(BODY); }

  static void reject(boolean leak) {
    ByteBuf reply = POOL.directBuffer(SIZE).writeBytes(BODY); // LEAK
    if (!leak) {
      reply.release();
    }
  }

  public static void main(String[] args) throws Exception {
    boolean leak = args[0].equals("leak");
    long millis = Long.parseLong(args[1]) * 1000;
    ArrayDeque<ByteBuf> inFlight = new ArrayDeque<>();
    // Counted in steps, so that a slow machine stays level for as long as it took to rise.
    long steps = millis / 6;
    for (long step = 0; step < steps; step++) {
      long bound = leak ? 0 : Math.min(1536, 1536 * 2 * step / steps);
      for (int i = 0; i < 4; i++) {
        inFlight.add(readRequest());
      }
      while (inFlight.size() > bound) {
        inFlight.remove().release();
      }
      reject(leak);
      Thread.sleep(5);
    }
  }
}
