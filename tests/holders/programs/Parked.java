import java.nio.ByteBuffer;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;

/** Virtual threads that have a buffer and an address in their frames only. It needs JDK 21. */
public final class Parked {
  static final int THREADS = 100;
  static final CountDownLatch ready = new CountDownLatch(THREADS);
  static final Semaphore never = new Semaphore(0);

  private Parked() {}

  static void serve() {
    ByteBuffer buffer = ByteBuffer.allocateDirect(8000);
    long address = Raw.allocate(4000);
    ready.countDown();
    never.acquireUninterruptibly();
    Raw.free(address + buffer.get());
  }

  public static void main(String[] args) throws Exception {
    Executor executor = (Executor) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    for (int i = 0; i < THREADS / 2; i++) {
      executor.execute(Parked::serve);
      Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, (Runnable) Parked::serve);
    }
    ready.await();
    while (never.getQueueLength() < THREADS) {
      Thread.sleep(1);
    }
    Steps.pause("ready");
  }
}
