import java.nio.file.Files;
import java.util.Random;
import org.rocksdb.*;

/**
 * Usage: Rocks leak|healthy SECONDS.
 * leak: iterators and their options are never closed. The block cache is 1MB.
 * healthy: a 48MB block cache fills to its capacity, and stays there.
 */
public class Rocks {
  static final int KEYS = 4000;

  static byte[] key(int number) { return String.format("key%08d", number % KEYS).getBytes(); }

  static void scan(RocksDB db, int from, boolean leak) {
    ReadOptions options = new ReadOptions();
    RocksIterator rows = db.newIterator(options); // LEAK
    rows.seek(key(from));
    if (!leak) {
      rows.close();
      options.close();
    }
  }

  public static void main(String[] args) throws Exception {
    boolean leak = args[0].equals("leak");
    long millis = Long.parseLong(args[1]) * 1000;
    long launched = System.currentTimeMillis();
    RocksDB.loadLibrary();
    try (Cache cache = new LRUCache((leak ? 1 : 48) << 20);
         Options options =
             new Options().setCreateIfMissing(true).setWriteBufferSize(4 << 20).setTableFormatConfig(
                 new BlockBasedTableConfig().setBlockCache(cache));
         FlushOptions wait = new FlushOptions().setWaitForFlush(true)) {
      RocksDB db = RocksDB.open(options, Files.createTempDirectory("rocks").toString());
      byte[] value = new byte[24 * 1024];
      new Random(1).nextBytes(value);
      for (int i = 0; i < KEYS; i++) {
        db.put(key(i), value);
      }
      db.flush(wait);
      long start = System.currentTimeMillis();
      int done = 0;
      // A slow machine takes long to get here, and must stay level for longer.
      long until = leak ? millis : millis + 2 * (start - launched);
      for (long age = 0; age < until; age = System.currentTimeMillis() - start) {
        while (done < KEYS * age / (leak ? millis : millis / 2)) {
          scan(db, done++, leak);
        }
        Thread.sleep(5);
      }
      System.out.println("block cache: " + (cache.getUsage() >> 20) + "MB");
      System.exit(0);
    }
  }
}
