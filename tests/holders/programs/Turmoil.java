import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.zip.Deflater;

/** Allocates, frees, moves addresses about, collects and unloads classes, and loses nothing. */
public final class Turmoil {
  static final List<ByteBuffer> steady = new ArrayList<>();
  static final AtomicLongArray blocks = new AtomicLongArray(64);
  static final AtomicReferenceArray<Deflater> deflaters = new AtomicReferenceArray<>(16);
  static final AtomicReferenceArray<Object> objects = new AtomicReferenceArray<>(1 << 14);

  /** Loaded anew by each loader. */
  public static final class Plugin {
    static final ByteBuffer buffer = ByteBuffer.allocateDirect(1000);

    private Plugin() {}
  }

  interface Step {
    void run(ThreadLocalRandom random) throws Exception;
  }

  private Turmoil() {}

  static void repeat(int pauseMillis, Step step) {
    Thread thread = new Thread(() -> {
      try {
        while (true) {
          step.run(ThreadLocalRandom.current());
          Thread.sleep(pauseMillis);
        }
      } catch (Exception e) {
        e.printStackTrace();
        Runtime.getRuntime().halt(1);
      }
    });
    thread.setDaemon(true);
    thread.start();
  }

  static void churn(ThreadLocalRandom random) {
    for (int i = 0; i < 200; i++) {
      long old = blocks.getAndSet(random.nextInt(blocks.length()), Raw.allocate(20_000));
      old = blocks.getAndSet(random.nextInt(blocks.length()), old);
      if (old != 0) Raw.free(old);
      objects.set(random.nextInt(objects.length()), new Object[] {new byte[500]});
    }
    Deflater old = deflaters.getAndSet(random.nextInt(deflaters.length()), new Deflater());
    if (old != null && random.nextInt(10) != 0) old.end();
  }

  static void loadPlugin(ThreadLocalRandom random) throws Exception {
    URL[] path = {Turmoil.class.getProtectionDomain().getCodeSource().getLocation()};
    try (URLClassLoader loader = new URLClassLoader(path, null)) {
      Class.forName("Turmoil$Plugin", true, loader);
    }
  }

  public static void main(String[] args) {
    for (int i = 0; i < 500; i++) {
      steady.add(ByteBuffer.allocateDirect(1000));
    }
    repeat(2, Turmoil::churn);
    repeat(3, Turmoil::churn);
    repeat(10, Turmoil::loadPlugin);
    repeat(60, random -> System.gc());
    Steps.pause("ready");
  }
}
