import java.util.Arrays;
import java.util.Random;

/** Fills the heap several times over with garbage, survivors and huge arrays, and rests in between. */
public final class Churn {
  private static final Object[] survivors = new Object[10_000];
  private static volatile Object garbage;

  public static void main(String[] arguments) throws InterruptedException {
    Random random = new Random(1);
    for (int round = Integer.parseInt(arguments[0]); round > 0; round--) {
      for (int megabytes = 0; megabytes < 600; megabytes++) {
        for (int count = 0; count < 1000; count++) {
          garbage = new byte[1000];
          if (count % 50 == 0) survivors[random.nextInt(survivors.length)] = garbage;
        }
        if (megabytes % 20 == 0) garbage = new byte[1_000_000];
        Thread.sleep(1);
      }
      Arrays.fill(survivors, null);
      System.gc();
      Thread.sleep(400);
    }
    Steps.pause("churned");
  }
}
