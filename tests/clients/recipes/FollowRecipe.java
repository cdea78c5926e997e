import java.sql.DriverManager;
import java.sql.SQLException;

public class FollowRecipe {
  private static final long LAST_ID = 5;

  public static void main(String[] args) throws SQLException {
    String url = "jdbc:arrow-flight-sql://" + args[0] + "?useEncryption=false";
    long seen = -1;
    try (var connection = DriverManager.getConnection(url);
        var commit = connection.prepareStatement("CALL commit_batch('billing', ?)");
        var follow = connection.createStatement();
        var rows = follow.executeQuery("SELECT * FROM follow('billing', markers = true)")) {
      while (rows.next()) {
        if (rows.getBoolean("_closed")) {
          commit.setLong(1, rows.getLong("_epoch"));
          commit.executeUpdate();
          if (seen == LAST_ID) {
            break;
          }
        } else {
          seen = rows.getLong("id");
          System.out.println(rows.getLong("_epoch") + " " + seen);
        }
      }
    }
  }
}
