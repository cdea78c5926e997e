package databases_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	_ "modernc.org/sqlite" // the driver "sqlite"

	"flightgate/jdbc"
	"flightgate/jdbc/mysql"
	"flightgate/jdbc/postgres"
	"flightgate/jdbc/sqlite"
	"flightgate/pushdown"
	"flightgate/tests/conformance"
	"flightgate/tests/harness"
	"flightgate/tests/services"
)

// writable is a database behind a gateway with one connection to read on.
type writable struct {
	*conformance.Gateway
	t      *testing.T
	kind   string
	source pushdown.Source
	native *conformance.Native
	server *services.Database // nil for SQLite
	proxy  *services.Proxy
	path   string
	url    string         // by which the gateway reaches it
	tx     *flightsql.Txn // in which its statements run, if any
}

func newWritable(t *testing.T, kind string) *writable {
	w := &writable{t: t, kind: kind, native: conformance.NewNative(t)}
	switch kind {
	case "postgres":
		w.server = services.Postgres(t)
	case "postgres18":
		w.kind, w.server = "postgres", services.Postgres18(t)
	case "mysql":
		w.server = services.MariaDB(t)
	case "mysql8":
		w.kind, w.server = "mysql", services.MySQL8(t)
	default:
		w.path = filepath.Join(t.TempDir(), "app.db")
		sqliteExec(t, w.path, "VACUUM")
		return w.through("sqlite:"+w.path, jdbc.Options{MaxConnections: 1})
	}
	w.proxy = w.server.Proxy()
	return w.through(w.proxy.URL, jdbc.Options{MaxConnections: 1})
}

// through returns the same database behind another gateway.
func (w writable) through(url string, options jdbc.Options) *writable {
	var err error
	w.url = url
	w.source, err = map[string]func(string, jdbc.Options) (pushdown.Source, error){
		"postgres": postgres.Open, "mysql": mysql.Open, "sqlite": sqlite.Open,
	}[w.kind](url, options)
	harness.Must(w.t, err)
	w.Gateway = conformance.Serve(w.t, w.native, w.source, func(o *harness.Options) { o.Mounts[0].Writable, o.Mounts[0].RemoteQuery = true, true })
	return &w
}

func eachWritable(t *testing.T, test func(*testing.T, *writable)) {
	eachOf(t, test, "postgres", "mysql", "sqlite")
}

// eachVersion adds PostgreSQL 18, for what depends on its catalog.
func eachVersion(t *testing.T, test func(*testing.T, *writable)) {
	eachOf(t, test, "postgres", "postgres18", "mysql", "sqlite")
}

func eachOf(t *testing.T, test func(*testing.T, *writable), kinds ...string) {
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, newWritable(t, kind))
		})
	}
}

// own returns the database's own driver. SQLite's is closed with the test.
func (w *writable) own() *sql.DB {
	if w.server != nil {
		return w.server.DB
	}
	db, err := sql.Open("sqlite", w.path+"?_pragma=busy_timeout(20000)&_pragma=synchronous(off)")
	harness.Must(w.t, err)
	w.t.Cleanup(func() { harness.Must(w.t, db.Close()) })
	return db
}

// direct runs statements on the database's own client.
func (w *writable) direct(script string) {
	w.t.Helper()
	if w.server == nil {
		sqliteExec(w.t, w.path, script)
	} else {
		w.server.Exec(script)
	}
}

// stored returns the rows that the database's own client reads, as "a,b;c,d".
func (w *writable) stored(query string) string {
	w.t.Helper()
	if w.server == nil {
		return sqlitePython(w.t, w.path,
			`print(";".join(",".join("NULL" if v is None else str(v) for v in row) for row in db.execute(sys.stdin.read())), end="")`, query)
	}
	var lines []string
	for _, row := range textRows(w.t, w.server.DB, query) {
		lines = append(lines, strings.Join(row, ","))
	}
	return strings.Join(lines, ";")
}

func textRows(t *testing.T, db *sql.DB, query string) (all [][]string) {
	t.Helper()
	// pgx would reuse the statement that it prepared for an earlier table of the same name.
	rows, err := db.QueryContext(t.Context(), query+" -- "+rand.Text())
	if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	defer func() { harness.Must(t, rows.Close()) }()
	names, err := rows.Columns()
	harness.Must(t, err)
	for rows.Next() {
		places, texts := make([]any, len(names)), slices.Repeat([]string{"NULL"}, len(names))
		for i := range places {
			places[i] = new(sql.NullString)
		}
		harness.Must(t, rows.Scan(places...))
		for i, place := range places {
			if value := place.(*sql.NullString); value.Valid {
				texts[i] = value.String
			}
		}
		all = append(all, texts)
	}
	harness.Must(t, rows.Err())
	return all
}

func (w *writable) holds(query, want string) {
	w.t.Helper()
	if got := w.stored(query); got != want {
		w.t.Errorf("%s\n got %s\nwant %s", query, got, want)
	}
}

func (w *writable) hasTables(want string) {
	w.t.Helper()
	w.holds(map[string]string{
		"postgres": "SELECT tablename FROM pg_tables WHERE schemaname = 'public'",
		"mysql":    "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE() AND table_type <> 'VIEW'",
		"sqlite":   "SELECT name FROM sqlite_master WHERE type = 'table'",
	}[w.kind]+" ORDER BY 1", want)
}

func (w *writable) try(statement string) (int64, error) {
	ctx, cancel := context.WithTimeout(w.t.Context(), 20*time.Second)
	defer cancel()
	if w.tx != nil {
		return w.tx.ExecuteUpdate(ctx, statement)
	}
	return w.Client().ExecuteUpdate(ctx, statement)
}

func (w *writable) write(statement string, rows int64) {
	w.t.Helper()
	if got, err := w.try(statement); err != nil || got != rows {
		w.t.Fatalf("%s: %d rows and %v, want %d rows", statement, got, err, rows)
	}
}

func (w *writable) refuses(statement string, code codes.Code, mention string) {
	w.t.Helper()
	if _, err := w.try(statement); status.Code(err) != code || !strings.Contains(fmt.Sprint(err), mention) {
		w.t.Errorf("%s: got %v, want %v about %s", statement, err, code, mention)
	}
}

// writeRows makes a batch with the columns id and label from JSON.
func writeRows(t *testing.T, rows string) arrow.RecordBatch {
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int64, Nullable: true}, {Name: "label", Type: arrow.BinaryTypes.String, Nullable: true},
	}, nil), strings.NewReader(rows))
	harness.Must(t, err)
	return batch
}

func (w *writable) ingest(options *flightsql.TableDefinitionOptions, rows string) (int64, error) {
	batch := writeRows(w.t, rows)
	reader, err := array.NewRecordReader(batch.Schema(), []arrow.RecordBatch{batch})
	harness.Must(w.t, err)
	return w.Client().ExecuteIngest(w.t.Context(), reader, &flightsql.ExecuteIngestOpts{Table: "t", TableDefinitionOptions: options})
}
