package sqlite

import (
	"path/filepath"
	"testing"

	sqlite3 "modernc.org/sqlite/lib"

	"flightgate/jdbc"
	"flightgate/pushdown"
	"flightgate/tests/remotesql"
)

const ordersColumns = `(id INTEGER PRIMARY KEY, qty INT, price DECIMAL(15,2), score DOUBLE, paid BOOLEAN, note TEXT,
 email TEXT COLLATE NOCASE, bin BLOB, day DATE, ts TIMESTAMP, tz TIMESTAMPTZ)`

var definitions = []string{
	"CREATE TABLE orders " + ordersColumns, "CREATE TABLE ranged " + ordersColumns, "CREATE TABLE dated " + ordersColumns,
	"CREATE INDEX by_email ON orders (email)", "CREATE INDEX by_day ON orders (day)", "CREATE INDEX by_price ON orders (price)",
	"CREATE VIEW seen AS SELECT * FROM orders",
	"CREATE TABLE kinds (untyped, wide NUMERIC, mid DECIMAL(18,2), long DECIMAL(38,10), uid UUID)",
	"CREATE INDEX by_untyped ON kinds (untyped)", "CREATE INDEX by_wide ON kinds (wide)",
	"CREATE TABLE `odd \"na``me` (`a \"b`` c` INT, c_0 TEXT, `select` INT)",
}

func openNew(t *testing.T, encoding string) pushdown.Source {
	path := filepath.Join(t.TempDir(), "shop.db")
	h, err := openHandle(path, sqlite3.SQLITE_OPEN_READWRITE|sqlite3.SQLITE_OPEN_CREATE)
	if err != nil {
		t.Fatal(err)
	}
	file := &conn{handle: h}
	defer func() { _ = file.Close() }()
	for _, sql := range append([]string{"PRAGMA encoding = '" + encoding + "'", "PRAGMA synchronous = OFF"}, definitions...) {
		if _, err := file.texts(sql); err != nil {
			t.Fatal(err)
		}
	}
	shop, err := Open("sqlite:"+path, jdbc.Options{Tables: map[string]jdbc.TableOptions{
		"ranged": {PartitionColumn: "qty", LowerBound: "0", UpperBound: "400", Partitions: 4},
		"dated":  {PartitionColumn: "day", LowerBound: "2024-01-01", UpperBound: "2024-12-31", Partitions: 3},
	}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = shop.Close() })
	return shop
}

func TestRemoteSQL(t *testing.T) {
	remotesql.Run(t, map[string]pushdown.Source{"sqlite": openNew(t, "UTF-8"), "utf16": openNew(t, "UTF-16")})
}
