import java.util.concurrent.locks.LockSupport;

/** Idles until the timeline's points are some way apart. Then a thread with a new name starts 100 more. */
public final class Burst {
  public static void main(String[] arguments) throws Exception {
    Thread.sleep(3000);
    Thread starter = new Thread(Burst::startThreads, "starter");
    starter.start();
    starter.join();
    Steps.pause("started");
  }

  private static void startThreads() {
    for (int count = 0; count < 100; count++) {
      Thread thread = new Thread(LockSupport::park);
      thread.setDaemon(true);
      thread.start();
    }
  }
}
