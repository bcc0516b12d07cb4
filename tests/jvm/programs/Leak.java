import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.Deflater;

/** Keeps 100 Deflaters and 16 MB of direct buffers between its two pauses. */
public final class Leak {
  private static final List<Object> kept = new ArrayList<>();

  public static void main(String[] arguments) {
    Steps.pause("before");
    for (int count = 0; count < 100; count++) {
      kept.add(new Deflater());
    }
    for (int count = 0; count < 16; count++) {
      kept.add(ByteBuffer.allocateDirect(1 << 20));
    }
    Steps.pause("after");
  }
}
