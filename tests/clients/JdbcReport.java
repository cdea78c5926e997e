import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Types;
import java.util.ArrayList;
import java.util.List;

/** Prints what the JDBC driver sees, as lines of "topic: value", for test_jdbc.py to check. */
public class JdbcReport {
  public static void main(String[] args) throws SQLException {
    try (Connection connection = DriverManager.getConnection(args[0])) {
      statements(connection);
      parameters(connection);
      catalog(connection.getMetaData());
      Connection other = DriverManager.getConnection(args[0] + "&catalog=archive");
      sessions(connection, other);
      closeWithCatalog(other);
    }
  }

  static void statements(Connection connection) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      try {
        statement.executeQuery("SELECT * FROM nobody");
      } catch (SQLException e) {
        System.out.println("error: " + e.getMessage().replace('\n', ' '));
      }
      ResultSet people = statement.executeQuery("SELECT * FROM people ORDER BY id");
      ResultSetMetaData columns = people.getMetaData();
      System.out.println("decimal: " + columns.getPrecision(3) + "," + columns.getScale(3));
      print("people", people, "id", "name", "balance", "born");

      long count = 0;
      long sum = 0;
      for (ResultSet events = statement.executeQuery("SELECT * FROM events"); events.next(); ) {
        count++;
        sum += events.getLong("id");
      }
      System.out.println("events: " + count + "," + sum);
    }
  }

  static void parameters(Connection connection) throws SQLException {
    String sql = "SELECT id FROM people WHERE id = ? OR name = ? ORDER BY id";
    try (PreparedStatement prepared = connection.prepareStatement(sql)) {
      prepared.setInt(1, 3);
      prepared.setString(2, "O'Neil");
      print("first binding", prepared.executeQuery(), "id");
      prepared.setNull(1, Types.INTEGER);
      prepared.setString(2, "Ada");
      print("second binding", prepared.executeQuery(), "id");
    }
  }

  static void catalog(DatabaseMetaData database) throws SQLException {
    System.out.println("product: " + database.getDatabaseProductName());
    System.out.println("quote: " + database.getIdentifierQuoteString());
    System.out.println("group by: " + database.supportsGroupBy());
    print("catalogs", database.getCatalogs(), "TABLE_CAT");
    print("schemas", database.getSchemas("lake", null), "TABLE_CATALOG", "TABLE_SCHEM");
    print("tables", database.getTables(null, null, "p%", null), "TABLE_CAT", "TABLE_NAME");
    print("columns", database.getColumns("lake", "main", "people", "%"), "COLUMN_NAME", "DATA_TYPE");
    print("keys", database.getPrimaryKeys("lake", "main", "people"), "COLUMN_NAME");
  }

  static void sessions(Connection connection, Connection other) throws SQLException {
    String sql = "SELECT hour(TIMESTAMPTZ '2024-01-01 00:00:00+00') AS h, max(id) AS id FROM people";
    try (Statement mine = connection.createStatement();
        Statement theirs = other.createStatement()) {
      mine.execute("SET timezone = 'Asia/Tokyo'");
      print("own session", mine.executeQuery(sql), "h", "id");
      print("other session", theirs.executeQuery(sql), "h", "id");
    }
  }

  /** Given a catalog, driver 18.3.0 ends the session again after closing its own channel. */
  static void closeWithCatalog(Connection connection) throws SQLException {
    try {
      connection.close();
    } catch (SQLException e) {
      if (!"Channel shutdown invoked".equals(e.getMessage())) {
        throw e;
      }
    }
  }

  static void print(String topic, ResultSet rows, String... columns) throws SQLException {
    List<String> lines = new ArrayList<>();
    try (rows) {
      while (rows.next()) {
        List<String> values = new ArrayList<>();
        for (String column : columns) {
          values.add(String.valueOf(rows.getObject(column)));
        }
        lines.add(String.join(",", values));
      }
    }
    System.out.println(topic + ": " + String.join(" | ", lines));
  }
}
