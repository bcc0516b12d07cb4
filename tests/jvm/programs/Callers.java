import java.io.File;
import java.io.RandomAccessFile;
import java.lang.invoke.LambdaMetafactory;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.zip.Deflater;
import java.util.zip.Inflater;

/** Takes native memory from methods with known names. Each prints its own frame, as the JVM spells it. */
public final class Callers {
  public static final List<Object> kept = Collections.synchronizedList(new ArrayList<>());

  public static void main(String[] arguments) throws Throwable {
    keep(new Deflater(), new Throwable());
    switch (arguments[0]) {
      case "kinds":
        kinds();
        break;
      case "unload":
        unload();
        break;
      case "virtual":
        virtual();
        break;
      case "fast":
        fast();
        break;
      case "classes":
        classes();
        break;
      case "many":
        branch(7);
        break;
      case "exit":
        exitWhileBusy();
        return;
      default:
        throw new IllegalArgumentException(arguments[0]);
    }
    Steps.pause("done");
  }

  public static void keep(Object object, Throwable here) {
    kept.add(object);
    System.out.println("frame " + here.getStackTrace()[0]);
  }

  private static void kinds() throws Exception {
    keep(ByteBuffer.allocateDirect(3_000_017), new Throwable());
    try (RandomAccessFile file = new RandomAccessFile(new File("mapped"), "rw")) {
      keep(file.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, 5 << 20), new Throwable());
    }
    for (int count = 0; count < 20_000; count++) {
      kept.add(inlined());
    }
    for (int count = 0; count < 5000; count++) {
      kept.add(intern(count));
    }
    startThread();
  }

  private static ByteBuffer inlined() { return ByteBuffer.allocateDirect(101); }

  private static String intern(int number) { return Integer.toString(-number, 36).intern(); }

  private static void startThread() {
    Thread thread = new Thread(() -> {
      while (true) {
        LockSupport.park();
      }
    });
    thread.setDaemon(true);
    thread.start();
  }

  private static void classes() throws Throwable {
    byte[] code = Loader.classFile("Callers$Plugin");
    for (int count = 0; count < 2000; count++) {
      kept.add(defineInNewLoader(code));
    }
    for (int count = 0; count < 3000; count++) {
      kept.add(makeLambda());
    }
  }

  private static Class<?> defineInNewLoader(byte[] code) { return new Loader().define(code); }

  private static Object makeLambda() throws Throwable {
    MethodHandles.Lookup lookup = MethodHandles.lookup();
    MethodType type = MethodType.methodType(void.class);
    return LambdaMetafactory.metafactory(lookup, "run", MethodType.methodType(Runnable.class), type,
        lookup.findStatic(Callers.class, "fast", type), type);
  }

  /** Runs in a loader of its own. */
  public static final class Plugin implements Runnable {
    @Override
    public void run() {
      keep(ByteBuffer.allocateDirect(1_000_003), new Throwable());
    }
  }

  private static void unload() throws Exception {
    byte[] code = Loader.classFile("Callers$Plugin");
    for (int round = 0; round < 5; round++) {
      WeakReference<Class<?>> type = runPlugin(code);
      while (type.get() != null) {
        System.gc();
      }
    }
  }

  private static WeakReference<Class<?>> runPlugin(byte[] code) throws Exception {
    Class<?> type = new Loader().define(code);
    ((Runnable) type.getConstructor().newInstance()).run();
    return new WeakReference<>(type);
  }

  private static void virtual() throws Exception {
    ExecutorService threads =
        (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    for (int count = 0; count < 2000; count++) {
      threads.execute(Callers::onVirtualThread);
    }
    threads.shutdown();
    threads.awaitTermination(1, TimeUnit.HOURS);
  }

  private static void onVirtualThread() {
    for (int count = 0; count < 5; count++) {
      Thread.yield();
      kept.add(ByteBuffer.allocateDirect(1009));
    }
  }

  private static void fast() {
    for (int count = 0; count < 500_000; count++) {
      small();
      if (count % 10 == 0) large();
      freedAtOnce();
    }
  }

  private static void small() { Native.allocate(24); }

  private static void large() { Native.allocate(400); }

  private static void freedAtOnce() { Native.free(Native.allocate(100)); }

  /** Takes 5^depth blocks, each from a stack of its own. */
  private static void branch(int depth) {
    if (depth == 0) {
      Native.allocate(8);
      return;
    }
    branch(depth - 1);
    branch(depth - 1);
    branch(depth - 1);
    branch(depth - 1);
    branch(depth - 1);
  }

  private static void exitWhileBusy() throws Exception {
    for (int count = 0; count < 3; count++) {
      Thread thread = new Thread(() -> {
        while (true) {
          new Inflater().end();
          Native.free(Native.allocate(5000));
        }
      });
      thread.setDaemon(true);
      thread.start();
    }
    for (int count = 0; count < 10; count++) {
      System.gc();
      Thread.sleep(5);
    }
  }
}
