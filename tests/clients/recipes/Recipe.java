import java.sql.DriverManager;
import java.sql.SQLException;

public class Recipe {
  public static void main(String[] args) throws SQLException {
    String url = "jdbc:arrow-flight-sql://" + args[0] + "?useEncryption=false"
        + "&flightgate-endpoints=auto&flightgate-timestamptz=plain";
    try (var connection = DriverManager.getConnection(url);
        var query = connection.prepareStatement("SELECT id, name FROM people WHERE id <= ? ORDER BY id")) {
      query.setLong(1, 2);
      try (var rows = query.executeQuery()) {
        while (rows.next()) {
          System.out.println(rows.getInt("id") + " " + rows.getString("name"));
        }
      }
    }
  }
}
