import java.util.ArrayList;
import java.util.List;
import java.util.zip.Deflater;

/** Opens and ends some Deflaters. LEAK in its environment adds a fault. */
public final class Job {
  private static final List<Deflater> kept = new ArrayList<>();

  private static void export(String leak) {
    Deflater deflater = new Deflater();
    if (leak.equals("deflater") && kept.isEmpty()) {
      kept.add(deflater);
    } else if (!leak.equals("unclosed")) {
      deflater.end();
    }
  }

  public static void main(String[] arguments) throws Exception {
    String leak = String.valueOf(System.getenv("LEAK"));
    for (int count = 0; count < 40; count++) {
      export(leak);
    }
    if (leak.equals("failure")) System.exit(3);
    System.out.println("ready");
    if (arguments.length > 0) Thread.sleep(Long.MAX_VALUE);
    if (!leak.equals("unclosed")) return;
    System.gc();
    Thread.sleep(200);
  }

  /** Another program, which allocates nothing. */
  public static final class Client {
    public static void main(String[] arguments) {}
  }
}
