import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.zip.Deflater;

/** Usage: Troubles KIND... Gets into each kind of trouble, pauses, and then goes on in steps. */
public final class Troubles {
  static final List<Deflater> compressors = new ArrayList<>();
  static final Map<Integer, ByteBuffer> cache = new HashMap<>();
  static final List<Long> kept = new ArrayList<>();

  private Troubles() {}

  static void holdCompressors() {
    byte[] bytes = new byte[1 << 16];
    for (int i = 0; i < 200; i++) {
      Deflater deflater = new Deflater();
      deflater.setInput(bytes);
      deflater.deflate(new byte[100]);
      compressors.add(deflater);
    }
  }

  static void fillCache() {
    for (int i = 0; i < 300; i++) {
      cache.put(i, ByteBuffer.allocateDirect(i % 2 == 0 ? 30_001 : 300_001));
    }
  }

  static void loseBlocks() {
    for (int i = 0; i < 12_000; i++) {
      Raw.allocate(4001);
    }
  }

  static void leakThreads(String name, int count) {
    for (int i = 0; i < count; i++) {
      Thread thread = new Thread(() -> {
        while (true) {
          LockSupport.park();
        }
      }, name + i);
      thread.setDaemon(true);
      thread.start();
    }
  }

  /** Each block that stays keeps the allocator from giving back those around it. */
  static void fragment() {
    // Far more than the 9MB of pooled chunks that one JVM may have freed by now, and another not.
    long[] blocks = new long[100_000];
    Arrays.setAll(blocks, i -> Raw.allocate(3001));
    for (int i = 0; i < blocks.length; i++) {
      if (i % 100 == 0) {
        kept.add(blocks[i]);
      } else {
        Raw.free(blocks[i]);
      }
    }
  }

  static void allocateLater(long[] blocks) { Arrays.setAll(blocks, i -> Raw.allocate(10_007)); }

  public static void main(String[] args) {
    List<String> kinds = Arrays.asList(args);
    if (kinds.contains("zlib")) holdCompressors();
    if (kinds.contains("direct")) fillCache();
    if (kinds.contains("unsafe")) loseBlocks();
    if (kinds.contains("threads")) leakThreads("poller-", 300);
    if (kinds.contains("retention")) fragment();
    Steps.pause("ready");
    long[] later = new long[1000];
    allocateLater(later);
    leakThreads("later-", 5);
    Steps.pause("allocated");
    Arrays.stream(later).forEach(Raw::free);
    kept.forEach(Raw::free);
    compressors.forEach(Deflater::end);
    Steps.pause("freed");
  }
}
