import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntUnaryOperator;
import java.util.zip.Deflater;
import java.util.zip.GZIPOutputStream;
import javax.tools.ToolProvider;

/** Native memory problems that real programs have had. The argument names one of the methods below. */
public final class Cases {
  private static final int MB = 1 << 20;
  private static final List<Object> kept = Collections.synchronizedList(new ArrayList<>());

  public static void main(String[] arguments) throws Exception {
    Steps.pause("step");
    Cases.class.getDeclaredMethod(arguments[0]).invoke(null);
    Steps.pause("step, the last");
  }

  static void unclosedGzip() throws IOException {
    for (int count = 0; count < 300; count++) {
      GZIPOutputStream stream = new GZIPOutputStream(new ByteArrayOutputStream());
      stream.write(new byte[100]);
      stream.finish();
      kept.add(stream);
    }
    System.gc();
  }

  static void leakUntilKilled() throws Exception {
    while (true) {
      kept.add(new Deflater());
      Thread.sleep(20);
    }
  }

  static void droppedDeflaters() {
    for (int count = 0; count < 400; count++) {
      new Deflater().deflate(new byte[100]);
    }
    Steps.pause("step");
    System.gc();
  }

  static void cachedChannelBuffers() throws InterruptedException {
    byte[] page = new byte[8 * MB];
    onThreads(12, "writer-", () -> {
      try (FileChannel file = FileChannel.open(Paths.get("/dev/null"), StandardOpenOption.WRITE)) {
        file.write(ByteBuffer.wrap(page));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    });
  }

  static void pooledChunks() throws InterruptedException {
    onThreads(9, "event-loop-", () -> Native.allocate(16 * MB));
  }

  static void lostFree() {
    for (int count = 0; count < 200_000; count++) {
      long scratch = Native.allocate(200);
      loseContext();
      Native.free(scratch);
    }
  }

  private static void loseContext() { Native.allocate(64); }

  private static native void cacheBlock();

  static void unpackedLibrary() throws IOException {
    File copy = File.createTempFile("librocksdbjni", ".so", new File("."));
    Files.write(copy.toPath(), Files.readAllBytes(Paths.get(System.getProperty("library"))));
    System.load(copy.getAbsolutePath());
    Files.delete(copy.toPath());
    for (int count = 0; count < 2000; count++) {
      cacheBlock();
    }
  }

  private static final class Context {
    private final long address = Native.allocate(MB / 2);

    @Override
    @SuppressWarnings({"deprecation", "removal"})
    protected void finalize() {
      Native.free(address);
    }
  }

  static void finalizedContexts() {
    for (int count = 0; count < 200; count++) {
      new Context();
    }
    Steps.pause("step");
    System.gc();
  }

  static void fragmentedArena() {
    long[] blocks = new long[4000];
    for (int index = 0; index < blocks.length; index++) {
      blocks[index] = Native.allocate(32 << 10);
    }
    for (int index = 0; index < blocks.length; index++) {
      if (index % 50 != 49) Native.free(blocks[index]);
    }
    // A collection at the same moment must not get the blame.
    System.gc();
  }

  static void spike() { Native.free(Native.allocate(150 * MB)); }

  static void hugeCompilation() throws Exception {
    StringBuilder source =
        new StringBuilder("public class Huge implements java.util.function.IntUnaryOperator {");
    source.append("int[] cells = new int[64]; public int applyAsInt(int x) {");
    for (int branch = 0; branch < 800; branch++) {
      source.append("if ((x & " + (1 << branch % 8) + ") != 0) cells[" + branch % 64
          + "] += x; else x += " + (branch << 8) + ";\n");
    }
    Files.write(Paths.get("Huge.java"), source.append("return x; }}").toString().getBytes());
    ToolProvider.getSystemJavaCompiler().run(null, null, null, "Huge.java");
    Class<?> type = new Loader().define(Files.readAllBytes(Paths.get("Huge.class")));
    IntUnaryOperator huge = (IntUnaryOperator) type.getConstructor().newInstance();
    for (int count = 0; count < 12_000; count++) {
      huge.applyAsInt(count);
    }
  }

  static void httpClients() throws ReflectiveOperationException {
    for (int count = 0; count < 150; count++) {
      kept.add(Class.forName("java.net.http.HttpClient").getMethod("newHttpClient").invoke(null));
    }
  }

  static void keptLoaders() throws Exception {
    byte[] code = Loader.classFile("Cases");
    for (int count = 0; count < 2500; count++) {
      kept.add(new Loader().define(code));
    }
  }

  static void deletedMappings() throws IOException {
    try (RandomAccessFile file = new RandomAccessFile("segment", "rw")) {
      kept.add(file.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, 64 * MB).load());
    }
    Files.delete(Paths.get("segment"));
  }

  /** Healthy: it fills a pool of buffers once, closes its streams, and lets its heap grow. */
  static void pooledWorker() throws IOException {
    ByteBuffer pool = ByteBuffer.allocateDirect(48 * MB);
    for (int round = 0; round < 4; round++) {
      Steps.pause("step");
      for (int count = 0; count < 100; count++) {
        ByteArrayOutputStream packed = new ByteArrayOutputStream();
        byte[] record = new byte[200_000];
        try (GZIPOutputStream stream = new GZIPOutputStream(packed)) {
          stream.write(record);
        }
        pool.put(packed.toByteArray());
        kept.add(record);
      }
    }
    kept.add(pool);
  }

  /** The threads stay alive. */
  private static void onThreads(int count, String name, Runnable work) throws InterruptedException {
    CountDownLatch done = new CountDownLatch(count);
    for (int number = 0; number < count; number++) {
      Thread thread = new Thread(() -> {
        work.run();
        done.countDown();
        while (true)
          LockSupport.park();
      }, name + number);
      thread.setDaemon(true);
      thread.start();
    }
    done.await();
  }
}
