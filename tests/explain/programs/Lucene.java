import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.apache.lucene.document.Document;
import org.apache.lucene.document.StoredField;
import org.apache.lucene.index.*;
import org.apache.lucene.store.MMapDirectory;

/**
 * Usage: Lucene leak|healthy SECONDS.
 * leak: a reader is opened on a fixed index for each search, kept for paging, and never closed.
 * healthy: the index grows on disk, and its one open reader maps it.
 */
public class Lucene {
  static final Random RANDOM = new Random(1);
  static final List<DirectoryReader> CURSORS = new ArrayList<>();

  static void add(IndexWriter writer) throws Exception {
    byte[] body = new byte[1 << 20];
    RANDOM.nextBytes(body);
    Document document = new Document();
    document.add(new StoredField("body", body));
    writer.addDocument(document);
    writer.commit();
  }

  static void search(MMapDirectory index) throws Exception {
    DirectoryReader reader = DirectoryReader.open(index); // LEAK
    reader.document(0);
    CURSORS.add(reader);
  }

  public static void main(String[] args) throws Exception {
    boolean leak = args[0].equals("leak");
    long end = System.currentTimeMillis() + Long.parseLong(args[1]) * 1000;
    MMapDirectory index = new MMapDirectory(Files.createTempDirectory("index"));
    IndexWriter writer = new IndexWriter(index, new IndexWriterConfig());
    add(writer);
    DirectoryReader current = DirectoryReader.open(index);
    // A slow machine must do enough work too.
    for (int round = 0; System.currentTimeMillis() < end || round < 70; round++) {
      if (leak) {
        search(index);
      } else {
        add(writer);
        DirectoryReader next = DirectoryReader.openIfChanged(current);
        current.close();
        current = next;
        current.document(current.maxDoc() - 1);
      }
      Thread.sleep(100);
    }
  }
}
