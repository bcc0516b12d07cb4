import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.Statement;

/**
 * Usage: Sqlite leak|healthy SECONDS.
 * leak: a statement is prepared for each query on a long-lived connection, and never closed.
 * healthy: each is closed.
 */
public class Sqlite {
  static void find(Connection db, int id, boolean leak) throws Exception {
    String sql = "select name, sum(total) from orders where id > ? group by name order by 2";
    PreparedStatement query = db.prepareStatement(sql); // LEAK
    query.setInt(1, id);
    try (ResultSet rows = query.executeQuery()) {
      rows.next();
    }
    if (!leak) {
      query.close();
    }
  }

  public static void main(String[] args) throws Exception {
    boolean leak = args[0].equals("leak");
    long end = System.currentTimeMillis() + Long.parseLong(args[1]) * 1000;
    try (Connection db = DriverManager.getConnection("jdbc:sqlite::memory:")) {
      try (Statement setup = db.createStatement()) {
        setup.execute("create table orders(id integer primary key, name text, total real)");
        setup.execute("insert into orders values (1, 'first', 9.5)");
      }
      // A slow machine must do enough work too.
      for (int round = 0; System.currentTimeMillis() < end || round < 1400; round++) {
        for (int i = 0; i < 5; i++) {
          find(db, 0, leak);
        }
        Thread.sleep(5);
      }
      System.exit(0);
    }
  }
}
