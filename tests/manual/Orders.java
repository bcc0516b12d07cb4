import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.zip.GZIPOutputStream;

/** The app.jar of the manual. At each step it keeps more exports open. */
public final class Orders {
  static final Map<Integer, GZIPOutputStream> exports = new HashMap<>();

  private Orders() {}

  static void export(int order) throws IOException {
    exports.put(order, new GZIPOutputStream(new ByteArrayOutputStream()));
  }

  public static void main(String[] args) throws IOException {
    do {
      for (int i = 0; i < 400; i++) {
        export(exports.size());
      }
    } while (Steps.pause("exported"));
  }
}
