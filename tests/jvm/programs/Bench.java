import com.sun.management.OperatingSystemMXBean;
import java.io.IOException;
import java.io.PrintWriter;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Field;
import sun.misc.Unsafe;

/** The Java workloads of scripts/bench. With no argument it is an empty main. */
public final class Bench {
  private static void allocateAndFree(Unsafe unsafe, int pairs) {
    for (int pair = 0; pair < pairs; pair++) {
      unsafe.freeMemory(unsafe.allocateMemory(16 + (pair & 255)));
    }
  }

  /** Prints the ns of thread CPU time that a pair takes. */
  private static void timeUnsafe(int pairs) throws ReflectiveOperationException {
    Field field = Unsafe.class.getDeclaredField("theUnsafe");
    field.setAccessible(true);
    Unsafe unsafe = (Unsafe) field.get(null);
    for (int round = 0; round < 20; round++) {
      allocateAndFree(unsafe, pairs / 100);
    }
    long start = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    allocateAndFree(unsafe, pairs);
    long elapsed = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - start;
    System.out.println("result " + (double) elapsed / pairs);
  }

  /** Prints the ns of CPU time that a virtual thread takes to give way and go on. */
  private static void timeSwitches(int switches) throws Exception {
    Runnable task = () -> {
      for (int count = 0; count < switches; count++) {
        Thread.yield();
      }
    };
    OperatingSystemMXBean system = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
    long start = system.getProcessCpuTime();
    ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task)).join();
    System.out.println("result " + (double) (system.getProcessCpuTime() - start) / switches);
  }

  /** Writes a few seconds of work for javac. */
  private static void writeSources() throws IOException {
    for (int file = 0; file < 40; file++) {
      try (PrintWriter out = new PrintWriter("Source" + file + ".java")) {
        out.println("import java.util.*; import java.util.stream.*; class Source" + file + " {");
        for (int method = 0; method < 40; method++) {
          out.println("Map<String, List<Integer>> group" + method
              + "(List<Integer> all) { return all.stream()"
              + ".filter(each -> each > " + method
              + ").collect(Collectors.groupingBy(each -> \"k\" + each)); }");
        }
        out.println("}");
      }
    }
  }

  public static void main(String[] arguments) throws Exception {
    if (arguments.length == 2 && arguments[0].equals("unsafe")) timeUnsafe(Integer.parseInt(arguments[1]));
    if (arguments.length == 1 && arguments[0].equals("switches")) timeSwitches(1_000_000);
    if (arguments.length == 1 && arguments[0].equals("sources")) writeSources();
  }
}
