import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.sql.Array;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Timestamp;
import java.sql.Types;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.TreeSet;
import java.util.concurrent.Callable;

/** Prints what the JDBC driver sees, as lines of "topic: value", for test_jdbc.py to check. */
public class JdbcReport {
  public static void main(String[] args) throws Exception {
    System.setOut(new PrintStream(System.out, true, StandardCharsets.UTF_8));
    String url = args[0];
    try (Connection connection = DriverManager.getConnection(url)) {
      statements(connection);
      parameters(connection);
      everyType("zoned", connection, "every_type");
      catalog(connection.getMetaData());
      everyGetter(connection.getMetaData());
      Connection other = DriverManager.getConnection(url + "&catalog=archive");
      sessions(connection, other);
      closeWithCatalog(other);
    }
    try (Connection plain = DriverManager.getConnection(url + "&flightgate-timestamptz=plain")) {
      everyType("plain", plain, "every_type");
      everyType("stored", plain, "stored_types");
      clocks("clock", plain);
      bind("timestamptz", plain, "every_type WHERE timestamptz BETWEEN ? AND TIMESTAMPTZ '2024-07-01 12:35:00+00'",
          Timestamp.valueOf("2024-07-01 12:34:56"));
    }
    try (Connection utc = DriverManager.getConnection(url + "&timeZone=UTC")) {
      clocks("timeZone=UTC", utc);
    }
    // Left open: closing fails if the driver still holds batches of a stream that it gave up.
    Connection abandoned = DriverManager.getConnection(url);
    report("interval", () -> text(query(abandoned, "SELECT interval FROM every_type WHERE id = 1"), "interval"));
    cancel(abandoned);
    try (Connection pooled = DriverManager.getConnection(url + "&threadPoolSize=4")) {
      order(pooled);
    }
    for (String setting : List.of("unsigned=keep", "compression=lz4", "compression=zstd")) {
      try (Connection connection = DriverManager.getConnection(url + "&flightgate-" + setting)) {
        report(setting, () -> text(query(connection, "SELECT utinyint FROM every_type"), "utinyint"));
      }
    }
    System.exit(0);
  }

  static ResultSet query(Connection connection, String sql) throws SQLException {
    return connection.createStatement().executeQuery(sql);
  }

  static void report(String topic, Callable<Object> value) {
    String text;
    try {
      text = String.valueOf(value.call());
    } catch (Exception e) {
      text = "failed with " + e;
    }
    System.out.println(topic + ": " + text.replace('\n', ' '));
  }

  static void everyType(String topic, Connection connection, String table) throws SQLException {
    // Driver 15.0.2 fails a whole result that has an interval.
    try (ResultSet rows = query(connection, "SELECT * EXCLUDE (interval) FROM " + table + " ORDER BY id")) {
      ResultSetMetaData columns = rows.getMetaData();
      while (rows.next()) {
        for (int i = 2; i <= columns.getColumnCount(); i++) {
          int column = i;
          String name = topic + " " + columns.getColumnLabel(i);
          report(name + " " + rows.getInt("id"), () -> show(rows.getObject(column)));
          report(name + " size", () -> columns.getPrecision(column) + "," + columns.getScale(column));
        }
      }
    }
  }

  static void clocks(String topic, Connection connection) throws SQLException {
    try (ResultSet rows = query(connection, "SELECT timestamp, timestamptz FROM every_type WHERE id = 1")) {
      rows.next();
      for (String column : List.of("timestamp", "timestamptz")) {
        report(topic + " " + column + " as text", () -> rows.getString(column));
        report(topic + " " + column + " as timestamp", () -> rows.getTimestamp(column));
      }
    }
  }

  static String show(Object value) throws SQLException {
    if (value instanceof Array array) {
      return Arrays.toString((Object[]) array.getArray());
    }
    return value instanceof byte[] bytes ? Arrays.toString(bytes) : String.valueOf(value);
  }

  /** Calls each method of DatabaseMetaData, and reads every value of those that give rows. */
  static void everyGetter(DatabaseMetaData database) throws IllegalAccessException, SQLException {
    TreeSet<String> failures = new TreeSet<>();
    Method[] methods = DatabaseMetaData.class.getDeclaredMethods();
    for (Method method : methods) {
      Object[] arguments = Arrays.stream(method.getParameterTypes()).map(JdbcReport::argument).toArray();
      if (method.getName().endsWith("Keys") && arguments.length == 3) {
        arguments[2] = "people";
      } else if (method.getName().equals("getCrossReference")) {
        arguments[2] = arguments[5] = "people";
      }
      try {
        if (method.invoke(database, arguments) instanceof ResultSet rows) {
          while (rows.next()) {
            for (int i = 1; i <= rows.getMetaData().getColumnCount(); i++) {
              rows.getObject(i);
            }
          }
          rows.close();
        }
      } catch (InvocationTargetException e) {
        failures.add(method.getName());
      }
    }
    report("getters called", () -> methods.length);
    report("getters failed", () -> String.join(" | ", failures));
  }

  static Object argument(Class<?> type) {
    if (type == int.class) {
      return ResultSet.TYPE_FORWARD_ONLY;
    }
    return type == boolean.class ? Boolean.FALSE : null;
  }

  static void order(Connection connection) throws SQLException {
    long inPlace = 0;
    try (ResultSet rows = query(connection, "SELECT id FROM events ORDER BY id")) {
      while (rows.next() && rows.getLong(1) == inPlace) {
        inPlace++;
      }
    }
    System.out.println("in order: " + inPlace);
  }

  static void cancel(Connection connection) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      ResultSet endless = statement.executeQuery("SELECT * FROM range(1000000000000)");
      endless.next();
      statement.cancel();
      report("cancelled", () -> {
        while (endless.next()) {}
        return "ended";
      });
    }
    print("after cancel", query(connection, "SELECT 1 AS one"), "one");
  }

  static void bind(String topic, Connection connection, String from, Object value) {
    report("bound " + topic, () -> {
      try (PreparedStatement prepared = connection.prepareStatement("SELECT id FROM " + from)) {
        prepared.setObject(1, value);
        return text(prepared.executeQuery(), "id");
      }
    });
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
      report("origin", () -> columns.getCatalogName(1) + "." + columns.getSchemaName(1) + "." + columns.getTableName(1));
      print("people", people, "id", "name", "balance", "born");

      long count = 0;
      long sum = 0;
      for (ResultSet events = statement.executeQuery("SELECT * FROM events"); events.next(); ) {
        count++;
        sum += events.getLong("id");
      }
      System.out.println("events: " + count + "," + sum);
    }
    report("torn", () -> text(query(connection, "SELECT * FROM archive.torn")).length());
    report("escape", () -> text(query(connection, "SELECT {fn UCASE('a')} AS a"), "a"));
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
    bind("int to integer", connection, "people WHERE id = ?", 2);
    bind("long to integer", connection, "people WHERE id = ?", 2L);
    bind("large long to integer", connection, "people WHERE id = ?", (1L << 32) + 2);
    bind("double to integer", connection, "people WHERE id = ?", 1.5);
    bind("int to bigint", connection, "events WHERE id = ?", 2);
    bind("int to utinyint", connection, "every_type WHERE utinyint = ?", 255);
    bind("float", connection, "every_type WHERE float = ?", 1.5f);
    bind("double", connection, "every_type WHERE double = ?", -2.25);
    bind("boolean", connection, "every_type WHERE boolean = ?", true);
    bind("decimal", connection, "people WHERE balance = ?", new BigDecimal("10.50"));
    bind("date", connection, "people WHERE born = ?", java.sql.Date.valueOf("1990-01-02"));
    bind("timestamp", connection, "every_type WHERE timestamp_ms = ?", Timestamp.valueOf("2024-07-01 12:34:56.789"));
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
    print("primary key", database.getPrimaryKeys("shop", "main", "orders"), "COLUMN_NAME", "KEY_SEQ");
    String[] reference = {"PKTABLE_NAME", "PKCOLUMN_NAME", "FKTABLE_NAME", "FKCOLUMN_NAME", "DELETE_RULE"};
    print("imported", database.getImportedKeys("shop", "main", "orders"), reference);
    print("exported", database.getExportedKeys(null, null, "customers"), reference);
    print("cross", database.getCrossReference(null, null, "customers", null, null, "orders"), reference);
    print("views", database.getTables(null, null, null, new String[] {"VIEW"}), "TABLE_NAME");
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
    System.out.println(topic + ": " + text(rows, columns));
  }

  static String text(ResultSet rows, String... columns) throws SQLException {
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
    return String.join(" | ", lines);
  }
}
