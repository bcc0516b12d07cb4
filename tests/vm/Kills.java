import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.zip.Deflater;

/** Fills its cgroup in the way that is named, by about a megabyte a step, until the kernel kills it. */
public final class Kills {
  private static final List<Deflater> deflaters = new ArrayList<>();
  private static final byte[] piece = new byte[1 << 16];
  private static volatile byte[] garbage;
  private static int files;

  private static void compress() {
    for (int count = 0; count < 12; count++) {
      deflaters.add(new Deflater());
    }
  }

  private static void spool() throws IOException {
    File folder = new File("/dev/shm/spool");
    folder.mkdir();
    try (FileOutputStream file =
             new FileOutputStream(new File(folder, "batch-".concat(Integer.toString(++files))))) {
      for (int count = 0; count < 16; count++) {
        file.write(piece);
      }
    }
  }

  private static void waitDeepDown(int depth) {
    if (depth > 0) waitDeepDown(depth - 1);
    while (true)
      LockSupport.park();
  }

  private static final class Session extends Thread {
    Session() { super("session"); }

    @Override
    public void run() {
      waitDeepDown(500);
    }
  }

  private static void openSessions() {
    for (int count = 0; count < 6; count++) {
      new Session().start();
    }
  }

  /** It keeps nothing, but a heap that is large enough is not collected in time. */
  private static void litter() { garbage = new byte[1 << 20]; }

  private static void step(String mode) throws IOException, InterruptedException {
    switch (mode) {
      case "zlib":
        compress();
        break;
      case "tmpfs":
        spool();
        break;
      case "threads":
        openSessions();
        break;
      case "garbage":
        litter();
        break;
      default:
        throw new IllegalArgumentException(mode);
    }
    Thread.sleep(50);
  }

  /** Makes the file, and waits until it is removed. */
  private static void pause(String name) throws IOException, InterruptedException {
    File flag = new File(name);
    flag.createNewFile();
    while (flag.exists())
      Thread.sleep(50);
  }

  public static void main(String[] arguments) throws IOException, InterruptedException {
    String mode = arguments[0];
    if (mode.equals("swap")) {
      mode = "zlib";
      while (deflaters.size() < 700)
        step(mode);
      pause("leaked");
      for (Deflater deflater : deflaters)
        deflater.reset();
      pause("touched");
    }
    while (true)
      step(mode);
  }
}
