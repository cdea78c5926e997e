import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;

/** Reads lines of a name, a URL and a password. Runs a SET and some queries over each. */
public class JdbcLogins {
  public static void main(String[] statements) {
    System.setProperty("java.util.concurrent.ForkJoinPool.common.parallelism", "8");
    List<String> lines = new BufferedReader(new InputStreamReader(System.in)).lines().toList();
    lines.parallelStream()
        .map(line -> line.split("\t", -1))
        .forEach(way -> System.out.println(way[0] + "\t" + attempt(way[1], way[2], statements)));
    System.exit(0);
  }

  static String attempt(String url, String password, String[] statements) {
    Properties properties = new Properties();
    if (!password.isEmpty()) {
      properties.setProperty("password", password);
    }
    try (Connection connection = DriverManager.getConnection(url, properties);
        Statement statement = connection.createStatement()) {
      statement.execute(statements[0]);
      List<String> values = new ArrayList<>();
      for (int i = 1; i < statements.length; i++) {
        try (ResultSet rows = statement.executeQuery(statements[i])) {
          while (rows.next()) {
            values.add(rows.getString(1));
          }
        }
      }
      return String.join(" ", values);
    } catch (Exception failure) {
      StringBuilder causes = new StringBuilder("refused:");
      for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
        causes.append(" ").append(cause);
      }
      return causes.toString().replaceAll("\\s+", " ");
    }
  }
}
