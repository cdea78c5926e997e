package databases_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rs/zerolog"

	"flightgate/jdbc"
	"flightgate/jdbc/sqlite"
	"flightgate/pushdown"
	"flightgate/tests/conformance"
	"flightgate/tests/harness"
)

// findPython gives the interpreter itself, as a version manager's launcher takes several times as long to start.
var findPython = sync.OnceValues(exec.Command("python3", "-c", "import sys; print(sys.executable, end='')").Output)

func python(t testing.TB, program, path string) *exec.Cmd {
	interpreter, err := findPython()
	harness.Must(t, err)
	return exec.Command(string(interpreter), "-I", "-S", "-c", program, path)
}

// sqlitePython runs a program on Python's own SQLite, with the file open as db.
func sqlitePython(t testing.TB, path, program, input string) string {
	t.Helper()
	command := python(t, "import sqlite3, sys\ndb = sqlite3.connect(sys.argv[1])\n"+program+"\ndb.commit()\ndb.close()", path)
	command.Stdin = strings.NewReader(input)
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return string(output)
}

func sqliteExec(t testing.TB, path, script string) {
	t.Helper()
	sqlitePython(t, path, "db.executescript(sys.stdin.read())", script)
}

const sqliteLoader = `
for table in json.load(sys.stdin):
    db.execute(table["create"])
    for line in open(table["rows"], encoding="utf-8", newline="\n"):
        row = [bytes.fromhex(v["hex"]) if isinstance(v, dict) else v for v in json.loads(line).values()]
        db.execute(table["insert"], row)
`

// sqliteFit changes a native column to the type and values that SQLite can hold.
func sqliteFit(t testing.TB, native *conformance.Native, table, column, declared string) (fitted, export string) {
	using, export := column, column
	var precision int
	_, _ = fmt.Sscanf(declared, "DECIMAL(%d", &precision) // zero for other types
	switch {
	case strings.Contains(declared, "INT"):
		declared = "BIGINT"
	case declared == "FLOAT" || declared == "DOUBLE":
		declared, using = "DOUBLE", column+"::DOUBLE + 0" // there is no negative zero
	case precision > 15:
		using = fmt.Sprintf("CASE WHEN abs(%[1]s) < 1e10 THEN %[1]s ELSE trunc(%[1]s %% 99999999999999) END", column)
	case declared == "BLOB":
		export = fmt.Sprintf("CASE WHEN %[1]s IS NOT NULL THEN {hex: hex(%[1]s)} END", column)
	case declared == "TIMESTAMP WITH TIME ZONE":
		export = fmt.Sprintf("strftime(%s::TIMESTAMP + INTERVAL 330 MINUTES, '%%Y-%%m-%%dT%%H:%%M:%%S.%%f+05:30')", column)
	}
	if precision > 0 {
		export = column + "::VARCHAR"
	}
	native.Exec(t, fmt.Sprintf("ALTER TABLE %s ALTER %s TYPE %s USING %s", table, column, declared, using))
	return declared, export
}

// sqliteCopy stores tables in a new file. With indexed, every column has an
// index, and text ignores case.
func sqliteCopy(t testing.TB, native *conformance.Native, tables []conformance.Table, indexed bool) string {
	folder := t.TempDir()
	var jobs []map[string]string
	var indexes strings.Builder
	for i, table := range tables {
		name, rows := pushdown.QuoteName(table.Name), filepath.Join(folder, fmt.Sprint(i, ".json"))
		columns, err := native.Rows("DESCRIBE " + name)
		harness.Must(t, err)
		var declarations, exports []string
		for j, described := range columns {
			column := pushdown.QuoteName(fmt.Sprint(described[0]))
			declared, export := sqliteFit(t, native, name, column, fmt.Sprint(described[1]))
			if indexed || slices.Contains(table.Indexed, fmt.Sprint(described[0])) {
				fmt.Fprintf(&indexes, "CREATE INDEX i%d_%d ON %s (%s);", i, j, name, column)
				declared = strings.Replace(declared, "VARCHAR", "VARCHAR COLLATE NOCASE", 1)
			}
			declarations, exports = append(declarations, column+" "+declared), append(exports, fmt.Sprintf("%s AS c%d", export, j))
		}
		native.Exec(t, fmt.Sprintf("COPY (SELECT %s FROM %s) TO %s", strings.Join(exports, ", "), name, conformance.Literal(rows)))
		jobs = append(jobs, map[string]string{
			"rows":   rows,
			"create": fmt.Sprintf("CREATE TABLE %s (%s)", name, strings.Join(declarations, ", ")),
			"insert": fmt.Sprintf("INSERT INTO %s VALUES (?%s)", name, strings.Repeat(", ?", len(columns)-1)),
		})
	}
	input, err := json.Marshal(jobs)
	harness.Must(t, err)
	path := filepath.Join(folder, "data.db")
	sqlitePython(t, path, "import json\n"+sqliteLoader, string(input))
	sqliteExec(t, path, "BEGIN;"+indexes.String()+"COMMIT")
	return path
}

func sqliteOpen(t testing.TB, path string, options jdbc.Options) pushdown.Source {
	t.Helper()
	source, err := sqlite.Open("sqlite:"+path, options)
	harness.Must(t, err)
	return source
}

// sqliteMeter adds up, from the log, the bytes that statements returned.
type sqliteMeter struct{ atomic.Int64 }

func (m *sqliteMeter) Write(line []byte) (int, error) {
	var entry struct{ Bytes int64 }
	err := json.Unmarshal(line, &entry)
	m.Add(entry.Bytes)
	return len(line), err
}

func sqliteFixture(indexed bool, partitions map[string]jdbc.TableOptions) conformance.Fixture {
	meter, exact := new(sqliteMeter), pushdown.Exact
	return conformance.Fixture{
		Store: func(t testing.TB, native *conformance.Native, tables []conformance.Table) pushdown.Source {
			return sqliteOpen(t, sqliteCopy(t, native, tables, indexed), jdbc.Options{Log: zerolog.New(meter), MaxConnections: 2, Tables: partitions})
		},
		Cost:      meter.Load,
		SlowScans: true,
		Lacks:     []conformance.Trait{conformance.NonFinite, conformance.Unsigned, conformance.Nested, conformance.Exotic},
		Claims: conformance.Claims{
			Equality: exact, Range: exact, In: exact, IsNull: exact, TextEquality: exact, TextRange: exact, TextPrefix: exact,
			Count: exact, MinMax: exact, Sum: exact, GroupBy: exact, Limit: true, TopN: true, Columns: true,
			Trees: true, TreesLack: []string{},
		},
	}
}

func TestSQLiteConformance(t *testing.T) {
	t.Parallel()
	conformance.Run(t, sqliteFixture(false, nil))
}

func TestSQLiteIndexedAndPartitioned(t *testing.T) {
	t.Parallel()
	conformance.RunRandom(t, sqliteIndexed())
}

func sqliteIndexed() conformance.Fixture {
	return sqliteFixture(true, map[string]jdbc.TableOptions{
		"flat": {PartitionColumn: "ts", Partitions: 3}, "main.parted": {PartitionColumn: "i64", Partitions: 4},
	})
}

func TestSQLiteMissingFileIsNeverCreated(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a b?.db")
	source, err := sqlite.Open("sqlite://"+strings.NewReplacer(" ", "%20", "?", "%3F").Replace(path), jdbc.Options{})
	harness.Must(t, err)
	defer func() { harness.Must(t, source.Close()) }()
	if _, err := source.Tables(t.Context()); pushdown.CodeOf(err) != pushdown.Unavailable || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v, want an error that names the file", err)
	}
	if _, err := os.Stat(path); err == nil {
		t.Error("the file was created")
	}
	sqliteExec(t, path, "CREATE TABLE late (x INTEGER)")
	if names, err := source.Tables(t.Context()); err != nil || len(names) != 1 {
		t.Errorf("once the file exists, got %v, %v", names, err)
	}
}
