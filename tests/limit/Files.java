import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.util.ArrayList;
import java.util.List;

/** Between its pauses, keeps 67 deleted files of 1 MB open, each twice, in the folder that it is given. */
public final class Files {
  private static final List<Object> kept = new ArrayList<>();

  public static void main(String[] arguments) throws IOException {
    byte[] megabyte = new byte[1 << 20];
    Steps.pause("before");
    for (int count = 0; count < 67; count++) {
      File path = File.createTempFile("retired", ".log", new File(arguments[0]));
      RandomAccessFile file = new RandomAccessFile(path, "rw");
      kept.add(file);
      kept.add(new FileInputStream(path));
      if (!path.delete()) throw new IOException("cannot delete " + path);
      file.write(megabyte);
    }
    Steps.pause("after");
  }
}
