import java.io.IOException;
import java.io.UncheckedIOException;

/** Lets a test look at a program between its steps. */
final class Steps {
  private Steps() {}

  /** Prints the line, then waits for one on standard input. False once the input has ended. */
  static boolean pause(String line) {
    System.out.println(line);
    try {
      int next;
      do {
        next = System.in.read();
      } while (next != '\n' && next != -1);
      return next != -1;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
