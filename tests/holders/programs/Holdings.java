import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.RandomAccessFile;
import java.lang.ref.PhantomReference;
import java.lang.ref.SoftReference;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.zip.Deflater;
import java.util.zip.GZIPOutputStream;

/** Holds, loses and drops native memory in every way. Its heap must be large enough never to be collected. */
public final class Holdings {
  static final int EXPORTS = 40;
  static final int DROPPED = 25;
  static final int WORKERS = 4;

  static final Map<Integer, GZIPOutputStream> exports = new HashMap<>();
  static final ThreadLocal<ByteBuffer> scratch = new ThreadLocal<>();
  static final List<Long> boxed = new LinkedList<>();
  static final Recent recent = new Recent();
  static final List<Cleanup> cleanups = new ArrayList<>();
  static Native index;
  static long[] addresses;
  static long tagged;
  static ByteBuffer slice;
  static ByteBuffer mapped;
  static SoftReference<ByteBuffer> soft;

  /** Has one address, behind which the library keeps a tree of blocks. */
  static final class Native {
    final long handle;

    Native(long handle) { this.handle = handle; }
  }

  static final class Recent extends LinkedHashMap<Integer, Native> {
    private static final long serialVersionUID = 1;
  }

  /** Would free the address once its referent had died. */
  static final class Cleanup extends PhantomReference<Object> {
    final long address;

    Cleanup(Object owner, long address) {
      super(owner, null);
      this.address = address;
    }
  }

  static native long buildTree(int blocks, int bytes);

  static native void keepInLibrary(int bytes);

  static native void keepByGlobalReference(Object object);

  private Holdings() {}

  /**
   * Only the call site of a lambda that captures nothing has its object, which keeps the cleanup from being
   * due.
   */
  static void keepByCallSite() {
    Runnable lambda = () -> {};
    cleanups.add(new Cleanup(lambda, Raw.allocate(250_001)));
  }

  static void hold() throws Exception {
    for (int i = 0; i < EXPORTS; i++) {
      exports.put(i, new GZIPOutputStream(new ByteArrayOutputStream()));
    }
    index = new Native(buildTree(3000, 1001));
    keepInLibrary(700_001);
    keepByGlobalReference(ByteBuffer.allocateDirect(600_001));
    addresses = new long[1000];
    for (int i = 0; i < addresses.length; i++) {
      addresses[i] = Raw.allocate(1003);
      boxed.add(Raw.allocate(1005));
      recent.put(i, new Native(buildTree(1, 1007)));
    }
    tagged = Raw.allocate(500_001) + 1 | 0x7L << 56;
    ByteBuffer whole = ByteBuffer.allocateDirect(400_001);
    ((java.nio.Buffer) whole).position(1000);
    slice = whole.slice();
    try (RandomAccessFile file = new RandomAccessFile(new File("mapped"), "rw")) {
      mapped = file.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, 3 << 20);
    }
  }

  static void startWorkers() throws InterruptedException {
    CountDownLatch ready = new CountDownLatch(WORKERS);
    for (int i = 0; i < WORKERS; i++) {
      Thread worker = new Thread(() -> work(ready), "worker-" + i);
      worker.setDaemon(true);
      worker.start();
    }
    ready.await();
  }

  static void work(CountDownLatch ready) {
    scratch.set(ByteBuffer.allocateDirect(1_000_003));
    ready.countDown();
    while (true) {
      java.util.concurrent.locks.LockSupport.park();
    }
  }

  static void loseAndDrop() {
    for (int i = 0; i < 2000; i++) {
      Raw.allocate(4001);
    }
    for (int i = 0; i < DROPPED; i++) {
      new Deflater();
      ByteBuffer.allocateDirect(100_003);
    }
  }

  public static void main(String[] args) throws Exception {
    System.load(args[0]);
    hold();
    keepByCallSite();
    startWorkers();
    ByteBuffer local = ByteBuffer.allocateDirect(200_001);
    // What the JVM dropped as it started is gone before the test's own garbage is made.
    System.gc();
    soft = new SoftReference<>(ByteBuffer.allocateDirect(300_001));
    loseAndDrop();
    Steps.pause("ready");
    System.out.println(local.capacity());
  }
}
