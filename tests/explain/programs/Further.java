import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.WatchService;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import java.util.zip.DeflaterOutputStream;
import java.util.zip.Inflater;
import java.util.zip.InflaterInputStream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import javax.imageio.ImageIO;
import javax.imageio.ImageReader;

/** Usage: Further METHOD leak|healthy SECONDS. Each method is a leak that was reported in public, sped up. */
public class Further {
  static final List<Object> kept = new ArrayList<>();
  static boolean leak;
  static volatile Object sink;

  static native int sum(int[] values, boolean leak);
  static native void remember(Object value, boolean leak);
  static native void callBackOnNewThread(boolean leak);

  /** https://github.com/facebook/rocksdb/pull/10981 */
  static void arrayElements() {
    int[] offsets = new int[256];
    for (int i = 0; i < 200; i++) {
      sum(offsets, leak); // LEAK arrayElements
    }
  }

  /** https://github.com/timob/jnigi/pull/83 */
  static void globalRefs() {
    for (int i = 0; i < 5000; i++) {
      remember(String.class, leak); // LEAK globalRefs
    }
  }

  /** https://github.com/dart-lang/native/issues/557 */
  static void undetachedThreads() {
    for (int i = 0; i < 20; i++) {
      callBackOnNewThread(leak); // LEAK undetachedThreads
    }
  }

  /** https://github.com/scalacenter/bloop/pull/931 */
  static void directoryStreams() throws Exception {
    for (int i = 0; i < 2; i++) {
      Stream<Path> files = Files.list(Paths.get(".")); // LEAK directoryStreams
      sink = files.count();
      if (!leak) files.close();
    }
  }

  /** https://github.com/sksamuel/scrimage/pull/322 */
  static void imageReaders() {
    for (int i = 0; i < 20; i++) {
      ImageReader reader = ImageIO.getImageReadersByFormatName("jpeg").next(); // LEAK imageReaders
      if (!leak) reader.dispose();
    }
  }

  static int steps;

  /** https://github.com/McFoggy/cssfx/issues/48. Slow, since a user may have only 128 of these. */
  static void watchServices() throws Exception {
    if (steps++ % 3 != 0) return;
    WatchService service = FileSystems.getDefault().newWatchService(); // LEAK watchServices
    if (!leak) service.close();
  }

  static ClassLoader jar;

  /** https://github.com/googleapis/gax-java/issues/337 */
  static void jarResources() throws Exception {
    if (jar == null) {
      Path file = Files.createTempFile(Paths.get("."), "settings", ".jar");
      try (ZipOutputStream zip = new ZipOutputStream(Files.newOutputStream(file))) {
        zip.putNextEntry(new ZipEntry("settings.properties"));
        zip.write(new byte[100_000]);
      }
      jar = new URLClassLoader(new URL[] {file.toUri().toURL()});
    }
    for (int i = 0; i < 10; i++) {
      InputStream settings = jar.getResourceAsStream("settings.properties"); // LEAK jarResources
      sink = settings.read();
      if (!leak) settings.close();
    }
  }

  /** https://github.com/haraldk/TwelveMonkeys/issues/786 */
  static void passedInflaters() throws Exception {
    ByteArrayOutputStream packed = new ByteArrayOutputStream();
    try (OutputStream out = new DeflaterOutputStream(packed)) {
      out.write(new byte[100_000]);
    }
    for (int i = 0; i < 20; i++) {
      Inflater inflater = new Inflater(); // LEAK passedInflaters
      try (InputStream in =
               new InflaterInputStream(new ByteArrayInputStream(packed.toByteArray()), inflater)) {
        sink = in.read();
      }
      if (!leak) inflater.end();
    }
  }

  static Object arena;

  /** https://github.com/Pi4J/pi4j/issues/628. By reflection, so that JDK 8 can compile this file. */
  static void staticArena() throws Exception {
    Class<?> type = Class.forName("java.lang.foreign.Arena");
    Method allocate = type.getMethod("allocate", long.class);
    if (arena == null) arena = type.getMethod("ofAuto").invoke(null);
    for (int i = 0; i < 500; i++) {
      Object each = leak ? arena : type.getMethod("ofConfined").invoke(null);
      allocate.invoke(each, 64L); // LEAK staticArena
      if (!leak) type.getMethod("close").invoke(each);
    }
  }

  /** https://github.com/openjdk/jdk/pull/13474. The JVM's flags keep it from deflating idle monitors. */
  static void idleMonitors() throws InterruptedException {
    for (int i = 0; i < 1000; i++) {
      Object lock = leak ? new Object() : kept;
      synchronized (lock) {
        Thread.currentThread().interrupt();
        try {
          lock.wait(); // LEAK idleMonitors: this inflates the lock, and returns at once.
        } catch (InterruptedException expected) {
          sink = lock;
        }
      }
    }
  }

  @SuppressWarnings("restricted")
  public static void main(String[] args) throws Exception {
    System.loadLibrary("further");
    leak = args[1].equals("leak");
    Method step = Further.class.getDeclaredMethod(args[0]);
    long end = System.nanoTime() + Long.parseLong(args[2]) * 1_000_000_000L;
    // A slow machine must do enough work too.
    for (int round = 0; System.nanoTime() < end || round < 100; round++) {
      step.invoke(null);
      Thread.sleep(50);
    }
    // Threads that ended without detaching would keep the JVM from a normal exit.
    Runtime.getRuntime().halt(0);
  }
}
