import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.Date;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Types;
import java.util.Arrays;

/** Writes through the JDBC driver, and prints what each step reported. */
public class JdbcWrites {
  public static void main(String[] args) throws SQLException {
    try (Connection connection = DriverManager.getConnection(args[0]);
        Statement statement = connection.createStatement()) {
      statement.execute("CREATE TABLE t (id INTEGER, name VARCHAR, price DECIMAL(9,2), day DATE)");
      System.out.println(statement.executeUpdate("INSERT INTO t (id) VALUES (1), (2)"));
      System.out.println(batch(connection, 3, 4, 5));
      try {
        batch(connection, 6, 1L << 40);
      } catch (SQLException refused) {
        System.out.println(refused.getMessage().contains("column \"id\"") ? "refused" : refused);
      }
      System.out.println(connection.getMetaData().supportsTransactions());
      try (PreparedStatement early = connection.prepareStatement("INSERT INTO t (id) VALUES (7)")) {
        for (String end : new String[] {"ROLLBACK", "COMMIT"}) {
          statement.execute("BEGIN");
          early.executeUpdate();
          try (var rows = statement.executeQuery("SELECT count(*) FROM t")) {
            rows.next();
            System.out.println(rows.getLong(1));
          }
          statement.execute(end);
        }
      }
      statement.execute("BEGIN");
      batch(connection, 8);
    }
  }

  static long batch(Connection connection, long... ids) throws SQLException {
    try (PreparedStatement insert = connection.prepareStatement("INSERT INTO t VALUES (?, ?, ?, ?)")) {
      for (long id : ids) {
        insert.setLong(1, id);
        if (id == 4) {
          insert.setNull(2, Types.VARCHAR);
        } else {
          insert.setString(2, "it's " + id);
        }
        insert.setBigDecimal(3, new BigDecimal("1.25"));
        insert.setDate(4, Date.valueOf("2024-02-29"));
        insert.addBatch();
      }
      return Arrays.stream(insert.executeBatch()).sum();
    }
  }
}
