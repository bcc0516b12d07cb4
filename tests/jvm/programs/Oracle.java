import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.ref.WeakReference;
import java.lang.reflect.Array;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.util.Optional;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/** Takes blocks from stacks of every kind. For each, its agent prints the stack that JVMTI gives. */
public final class Oracle {
  private static int lastBytes = 1000;
  private static IntConsumer step = Oracle::take;

  public static native void take(int bytes);
  public static native void redefine(Class<?> type, byte[] code);
  private static native void callBack(int bytes);
  private static native void callPointer(long function, int bytes);
  private static native long addressOfTake();
  private static native long addressOfMalloc();
  private static native void leakText(String text);
  private static native void leakElements(int[] array);
  private static native void leakGlobals();
  private static native void leakToolMemory();
  private static native void leakOnNativeThread();
  private static native long jumpToMalloc(long bytes);

  public static void main(String[] arguments) throws Throwable {
    Oracle.class.getDeclaredMethod(arguments[0]).invoke(null);
    Steps.pause("done");
  }

  private interface Work {
    void run(int bytes) throws Throwable;
  }

  /** Once while it is cold, and once when -Xbatch has had it compiled. */
  private static void exercise(Work work) throws Throwable {
    for (int round = 0; round <= 12_000; round++) {
      work.run(round % 12_000 == 0 ? ++lastBytes : 0);
    }
  }

  static void shapes() throws Throwable {
    MethodHandle handle = MethodHandles.lookup().findStatic(
        Oracle.class, "outer", MethodType.methodType(void.class, int.class));
    Method method = Oracle.class.getDeclaredMethod("outer", int.class);
    exercise(Oracle::outer);
    exercise(bytes -> { handle.invokeExact(bytes); });
    exercise(bytes -> method.invoke(null, bytes));
    exercise(bytes -> Optional.of(bytes).ifPresent(Oracle::outer));
    exercise(Oracle::callBack);
    exercise(bytes -> withManyArguments(3, 1, 2, 3, 4, 5, 6, 7, bytes));
    exercise(bytes -> beforeDeoptimization(bytes));
    step = Oracle::deoptimizeCallers;
    beforeDeoptimization(++lastBytes);
    Initialized.touch();
  }

  private static void outer(int bytes) {
    middle(bytes); // Each is on a line of its own.
  }

  private static void middle(int bytes) {
    take(0);
    take(bytes);
  }

  private static void calledBack(int bytes) { step.accept(bytes); }

  private static void withManyArguments(
      int depth, long a, long b, long c, long d, long e, long f, long g, int bytes) {
    if (depth > 0) {
      withManyArguments(depth - 1, b, c, d, e, f, g, a, bytes);
    } else {
      step.accept(bytes);
    }
  }

  private static class Base {
    int zero() { return 0; }
  }

  private static final class Derived extends Base {
    @Override
    int zero() {
      return lastBytes / Integer.MAX_VALUE;
    }
  }

  private static Base base = new Base();

  /** The native frame keeps the step from being inlined. */
  private static void beforeDeoptimization(int bytes) { callBack(bytes + base.zero()); }

  /** Compiled code has counted on Base having no subclass. */
  private static void deoptimizeCallers(int bytes) {
    try {
      Class.forName("Oracle$Derived");
    } catch (ClassNotFoundException e) {
      throw new IllegalStateException(e);
    }
    take(bytes);
  }

  private static final class Initialized {
    static { outer(++lastBytes); }

    static void touch() {}
  }

  /** These two are much alike, so one takes the other's addresses. */
  public static final class PluginA implements IntConsumer {
    public static byte[] successor;

    @Override
    public void accept(int bytes) {
      if (successor != null) redefine(PluginA.class, successor);
      take(bytes);
    }
  }

  public static final class PluginB implements IntConsumer {
    public static byte[] successor;

    @Override
    public void accept(int bytes) {
      if (successor != null) redefine(PluginB.class, successor);
      take(bytes | 0);
    }
  }

  static void changes() throws Throwable {
    byte[] first = Loader.classFile("Oracle$PluginA");
    byte[] second = Loader.classFile("Oracle$PluginB");
    byte[] renamed = new String(second, StandardCharsets.ISO_8859_1)
                         .replace("PluginB", "PluginA")
                         .getBytes(StandardCharsets.ISO_8859_1);
    for (byte[] code : new byte[][] {first, second, renamed, first, second}) {
      WeakReference<Class<?>> type = runPlugin(code);
      while (type.get() != null) {
        System.gc();
      }
    }
    PluginA plugin = new PluginA();
    exercise(plugin::accept);
    // This call goes on in the old version of its method, and the later ones are of the new.
    PluginA.successor = renamed;
    plugin.accept(++lastBytes);
    PluginA.successor = null;
    exercise(plugin::accept);
  }

  private static WeakReference<Class<?>> runPlugin(byte[] code) throws Throwable {
    Class<?> type = new Loader().define(code);
    exercise(((IntConsumer) type.getConstructor().newInstance())::accept);
    return new WeakReference<>(type);
  }

  /** A parked thread's frames are in the heap, and come back only as they are returned to. */
  static void virtual() throws Throwable {
    Method start = Thread.class.getMethod("startVirtualThread", Runnable.class);
    step = bytes -> {
      Thread.yield();
      if (bytes != 0) {
        System.gc();
        Thread.yield();
      }
      outer(bytes);
    };
    Runnable task = () -> {
      try {
        exercise(bytes -> withManyArguments(20, 1, 2, 3, 4, 5, 6, 7, bytes));
      } catch (Throwable e) {
        throw new IllegalStateException(e);
      }
    };
    ((Thread) start.invoke(null, task)).join();
  }

  /** By reflection, since this is Java 8 source. */
  static void foreign() throws Throwable {
    Class<?> linkerType = Class.forName("java.lang.foreign.Linker");
    Class<?> segment = Class.forName("java.lang.foreign.MemorySegment");
    Class<?> descriptor = Class.forName("java.lang.foreign.FunctionDescriptor");
    Class<?> arena = Class.forName("java.lang.foreign.Arena");
    Object options = Array.newInstance(Class.forName("java.lang.foreign.Linker$Option"), 0);
    Object[] layouts = (Object[]) Array.newInstance(Class.forName("java.lang.foreign.MemoryLayout"), 1);
    layouts[0] = Class.forName("java.lang.foreign.ValueLayout").getField("JAVA_INT").get(null);
    Object linker = linkerType.getMethod("nativeLinker").invoke(null);
    Object ofInt = descriptor.getMethod("ofVoid", layouts.getClass()).invoke(null, (Object) layouts);

    Method address = segment.getMethod("ofAddress", long.class);
    Method link = linkerType.getMethod("downcallHandle", segment, descriptor, options.getClass());
    MethodHandle take =
        (MethodHandle) link.invoke(linker, address.invoke(null, addressOfTake()), ofInt, options);
    exercise(bytes -> { take.invokeExact(bytes); });
    MethodHandle malloc =
        (MethodHandle) link.invoke(linker, address.invoke(null, addressOfMalloc()), ofInt, options);
    malloc.invokeExact(1 << 20);

    MethodHandle outer = MethodHandles.lookup().findStatic(
        Oracle.class, "outer", MethodType.methodType(void.class, int.class));
    Object stub =
        linkerType.getMethod("upcallStub", MethodHandle.class, descriptor, arena, options.getClass())
            .invoke(linker, outer, ofInt, arena.getMethod("global").invoke(null), options);
    long upcall = (Long) segment.getMethod("address").invoke(stub);
    exercise(bytes -> callPointer(upcall, bytes));
  }

  private static final class Library {
    static void descend(int depth) {
      if (depth == 0) {
        take(++lastBytes);
      } else {
        IntStream.of(depth - 1).map(each -> each).forEach(Library::descend);
      }
    }
  }

  private static final class Application {
    static void work() { Library.descend(40); }
  }

  static void deep() { Application.work(); }

  static void leaks() {
    leakText("a text of some length");
    leakElements(new int[50]);
    leakGlobals();
    leakToolMemory();
    leakOnNativeThread();
    System.loadLibrary("jumper");
    for (int count = 0; count < 3000; count++) {
      jumpToMalloc(100);
    }
  }
}
