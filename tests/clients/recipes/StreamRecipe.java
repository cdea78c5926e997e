import java.sql.DriverManager;
import java.sql.SQLException;

public class StreamRecipe {
  public static void main(String[] args) throws SQLException {
    String url = "jdbc:arrow-flight-sql://" + args[0] + "?useEncryption=false";
    try (var connection = DriverManager.getConnection(url);
        var begin = connection.prepareStatement("CALL begin_batch('billing')");
        var read = connection.prepareStatement("SELECT id FROM read_batch('billing', ?)");
        var commit = connection.prepareStatement("CALL commit_batch('billing', ?)")) {
      while (true) {
        long batch;
        try (var begun = begin.executeQuery()) {
          if (!begun.next()) {
            break; // or sleep, and ask again
          }
          batch = begun.getLong("batch_id");
        }
        read.setLong(1, batch);
        try (var rows = read.executeQuery()) {
          while (rows.next()) {
            System.out.println(batch + " " + rows.getLong("id"));
          }
        }
        commit.setLong(1, batch);
        commit.executeUpdate();
      }
    }
  }
}
