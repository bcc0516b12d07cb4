import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;

/** Usage: Crowd BLOCKS [BYTES]. Has ten objects for each block, in a map, a wide array and a long list. */
public final class Crowd {
  static int blockBytes = 104;
  static final Map<String, Session> sessions = new HashMap<>();
  static final List<Object[]> wide = new ArrayList<>();
  static final List<Handle> chain = new LinkedList<>();

  static final class Handle {
    final long address;

    Handle(long address) { this.address = address; }
  }

  static final class Session { final Handle handle = new Handle(Raw.allocate(blockBytes)); }

  private Crowd() {}

  static long collections() {
    return ManagementFactory.getGarbageCollectorMXBeans()
        .stream()
        .mapToLong(GarbageCollectorMXBean::getCollectionCount)
        .sum();
  }

  public static void main(String[] args) {
    int blocks = Integer.parseInt(args[0]);
    if (args.length > 1) blockBytes = Integer.parseInt(args[1]);
    for (int i = 0; i < blocks; i++) {
      sessions.put("secret-" + i, new Session());
      wide.add(new Object[] {new int[1], new Object()});
      chain.add(new Handle(0));
    }
    // So that the search also has lost blocks to make sure of.
    for (int i = 0; i < blocks / 100; i++) {
      Raw.allocate(blockBytes);
    }
    collections();
    System.gc();
    long before = collections();
    Steps.pause("ready");
    System.out.println("collections " + (collections() - before));
  }
}
