package conformance

import (
	"cmp"
	"database/sql"
	"fmt"
	"strings"
	"sync"
	"testing"

	"flightgate/tests/harness"
)

// Native is a DuckDB database that gives the right answers. Its catalog has the
// name under which [Serve] mounts a source. One goroutine uses it at a time.
type Native struct {
	db   *sql.DB
	zone string // the last that was set, if known
}

// CatalogName is the catalog that holds the tables, natively and in the gateway.
const CatalogName = "lake"

// NewNative returns an empty database that lasts as long as the test.
func NewNative(t testing.TB) *Native {
	t.Helper()
	// One thread adds floats in the same order each time.
	db, err := sql.Open("duckdb", "?threads=1&autoinstall_known_extensions=false&autoload_known_extensions=false")
	harness.Must(t, err)
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { harness.Must(t, db.Close()) })
	native := &Native{db: db}
	native.Exec(t, "ATTACH ':memory:' AS "+CatalogName+"; USE "+CatalogName+"; SET TimeZone = 'UTC'")
	return native
}

// Exec runs statements that must succeed.
func (n *Native) Exec(t testing.TB, statements string) {
	t.Helper()
	n.zone = ""
	if _, err := n.db.Exec(statements); err != nil {
		t.Fatalf("%s\n%v", statements, err)
	}
}

// generating guards the globals of the TPC generators.
var generating sync.Mutex

func (n *Native) generate(t testing.TB, generator string, scale float64) {
	generating.Lock()
	defer generating.Unlock()
	n.Exec(t, fmt.Sprintf("CALL %s(sf = %g)", generator, scale))
}

// Strings returns the first column of a query that must succeed, as text.
func (n *Native) Strings(t testing.TB, query string) []string {
	t.Helper()
	rows, err := n.Rows(query)
	harness.Must(t, err)
	return firstColumn(rows)
}

func firstColumn(rows []Row) []string {
	texts := make([]string, len(rows))
	for i, row := range rows {
		texts[i] = fmt.Sprint(row[0])
	}
	return texts
}

// Rows returns a query's values as DuckDB's driver gives them.
func (n *Native) Rows(query string, arguments ...any) ([][]any, error) {
	rows, _, err := n.run(query, arguments...)
	return rows, err
}

func (n *Native) run(query string, arguments ...any) ([]Row, []*sql.ColumnType, error) {
	cursor, err := n.db.Query(query, arguments...)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = cursor.Close() }() // Err reports a failed read
	columns, err := cursor.ColumnTypes()
	if err != nil {
		return nil, nil, err
	}
	var rows []Row
	for cursor.Next() {
		row := make(Row, len(columns))
		if err := cursor.Scan(listOf(len(row), func(i int) any { return &row[i] })...); err != nil {
			return nil, nil, err
		}
		rows = append(rows, row)
	}
	return rows, columns, cursor.Err()
}

func (n *Native) setZone(settings Settings) error {
	zone := cmp.Or(settings["timezone"], "UTC")
	if zone != n.zone {
		if _, err := n.db.Exec("SET TimeZone = " + Literal(zone)); err != nil {
			return err
		}
	}
	n.zone = zone
	return nil
}

// answer runs a query and converts its result to the types that clients get.
func (n *Native) answer(query string, settings Settings) (Result, error) {
	if err := n.setZone(settings); err != nil {
		return Result{}, err
	}
	columns, err := n.Rows("DESCRIBE " + query)
	if err != nil {
		return Result{}, err
	}
	types, casts, converted := make([]sqlType, len(columns)), make([]string, len(columns)), false
	for i, column := range columns {
		declared := parseType(fmt.Sprint(column[1]))
		types[i] = declared.onWire(settings["hugeint"] == "decimal")
		casts[i] = fmt.Sprintf("CAST(#%d AS %s)", i+1, types[i])
		converted = converted || declared.String() != types[i].String()
	}
	if converted {
		query = fmt.Sprintf("SELECT %s FROM (%s\n)", strings.Join(casts, ", "), strings.TrimRight(query, "; \n"))
	}
	rows, err := n.Rows(query)
	return nativeResult(firstColumn(columns), types, rows), err
}

// quickAnswer is answer at half the cost. It trusts the driver's type names, and
// is right only if no value needs a cast.
func (n *Native) quickAnswer(query string, settings Settings) (Result, error) {
	if err := n.setZone(settings); err != nil {
		return Result{}, err
	}
	rows, columns, err := n.run(query)
	names, types := make([]string, len(columns)), make([]sqlType, len(columns))
	for i, column := range columns {
		names[i], types[i] = column.Name(), parseType(column.DatabaseTypeName()).onWire(settings["hugeint"] == "decimal")
	}
	return nativeResult(names, types, rows), err
}

func nativeResult(names []string, types []sqlType, rows []Row) Result {
	result := Result{Names: distinctNames(names), Rows: rows}
	for i, t := range types {
		result.Types = append(result.Types, t.String())
		for _, row := range rows {
			row[i] = nativeValue(row[i], t)
		}
	}
	return result
}

func distinctNames(names []string) []string {
	taken := map[string]bool{}
	for i, name := range names {
		for suffix := 1; taken[strings.ToLower(names[i])]; suffix++ {
			names[i] = fmt.Sprintf("%s_%d", name, suffix)
		}
		taken[strings.ToLower(names[i])] = true
	}
	return names
}
