import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Proxy;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Pattern;
import java.util.zip.GZIPOutputStream;

/** A little of all that a JVM needs native memory for. It pauses once the compilers are quiet. */
public final class Workload {
  private static final List<Object> kept = new ArrayList<>();

  private static void startThreads() throws InterruptedException {
    CountDownLatch started = new CountDownLatch(30);
    for (int count = 0; count < 30; count++) {
      Thread thread = new Thread(() -> {
        started.countDown();
        while (true)
          LockSupport.park();
      });
      thread.setDaemon(true);
      thread.start();
    }
    started.await();
  }

  private static void loadClasses() {
    Class<?>[] interfaces = {Runnable.class, Map.class};
    for (int count = 0; count < 200; count++) {
      ClassLoader loader = new URLClassLoader(new URL[0]);
      Object proxy = Proxy.newProxyInstance(loader, interfaces, (self, method, values) -> null);
      if (count % 2 == 0) kept.add(proxy);
    }
  }

  private static void compute() {
    Pattern word = Pattern.compile("[a-f]+(\\d+)");
    Map<String, Integer> counts = new TreeMap<>();
    for (int number = 0; number < 60000; number++) {
      String text = Integer.toHexString(number * 7919);
      if (word.matcher(text).find()) counts.merge(text.intern(), 1, Integer::sum);
    }
    kept.add(counts);
  }

  private static void useBuffers() throws IOException {
    for (int count = 0; count < 15; count++) {
      kept.add(ByteBuffer.allocateDirect(500_000));
    }
    kept.add(new GZIPOutputStream(new ByteArrayOutputStream()));
    try (RandomAccessFile file = new RandomAccessFile("mapped.bin", "rw")) {
      kept.add(file.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, 3 << 20));
    }
  }

  private static void growAndShrinkHeap() {
    List<byte[]> garbage = new ArrayList<>();
    for (int count = 0; count < 400; count++) {
      garbage.add(new byte[100_000]);
    }
    garbage.clear();
    System.gc();
  }

  /** A long compilation shows in no counter until it ends, but the kernel knows that its thread runs. */
  private static int countRunningThreads() {
    int count = 0;
    for (File thread : new File("/proc/self/task").listFiles()) {
      try {
        if (new String(Files.readAllBytes(thread.toPath().resolve("stat"))).contains(") R ")) count++;
      } catch (IOException ended) {
        continue;
      }
    }
    return count;
  }

  private static void awaitCompilers() throws InterruptedException {
    CompilationMXBean compilers = ManagementFactory.getCompilationMXBean();
    long before = -1;
    while (
        compilers != null && (countRunningThreads() > 1 || before != compilers.getTotalCompilationTime())) {
      before = compilers.getTotalCompilationTime();
      Thread.sleep(200);
    }
  }

  public static void main(String[] arguments) throws Exception {
    startThreads();
    loadClasses();
    compute();
    useBuffers();
    growAndShrinkHeap();
    awaitCompilers();
    Steps.pause("idle " + Runtime.getRuntime().totalMemory());
  }
}
