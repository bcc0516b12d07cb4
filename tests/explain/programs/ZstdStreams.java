import com.github.luben.zstd.ZstdOutputStreamNoFinalizer;
import java.io.ByteArrayOutputStream;
import java.io.OutputStream;

/**
 * Usage: ZstdStreams leak|healthy SECONDS.
 * leak: each compressing stream is flushed, but never closed.
 * healthy: each is closed.
 */
public class ZstdStreams {
  static byte[] compress(byte[] body, boolean leak) throws Exception {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    OutputStream out = new ZstdOutputStreamNoFinalizer(bytes); // LEAK
    out.write(body);
    out.flush();
    if (!leak) {
      out.close();
    }
    return bytes.toByteArray();
  }

  public static void main(String[] args) throws Exception {
    boolean leak = args[0].equals("leak");
    long end = System.currentTimeMillis() + Long.parseLong(args[1]) * 1000;
    // A slow machine must do enough work too.
    for (int round = 0; System.currentTimeMillis() < end || round < 45; round++) {
      compress(new byte[16 * 1024], leak);
      Thread.sleep(150);
    }
  }
}
