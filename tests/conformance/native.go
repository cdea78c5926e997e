package conformance

import (
	"cmp"
	"database/sql"
	"fmt"
	"strings"
	"testing"
)

// Native is a DuckDB database that gives the right answers. Its catalog has the
// name under which [Serve] mounts a source. One goroutine uses it at a time.
type Native struct{ db *sql.DB }

// CatalogName is the catalog that holds the tables, natively and in the gateway.
const CatalogName = "lake"

// NewNative returns an empty database that lasts as long as the test.
func NewNative(t testing.TB) *Native {
	t.Helper()
	// One thread adds floats in the same order each time.
	db, err := sql.Open("duckdb", "?threads=1&autoinstall_known_extensions=false&autoload_known_extensions=false")
	Must(t, err)
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { Must(t, db.Close()) })
	native := &Native{db}
	native.Exec(t, "ATTACH ':memory:' AS "+CatalogName+"; USE "+CatalogName+"; SET TimeZone = 'UTC'")
	return native
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Exec runs statements that must succeed.
func (n *Native) Exec(t testing.TB, statements string) {
	t.Helper()
	if _, err := n.db.Exec(statements); err != nil {
		t.Fatalf("%s\n%v", statements, err)
	}
}

// Strings returns the first column of a query that must succeed, as text.
func (n *Native) Strings(t testing.TB, query string) []string {
	t.Helper()
	rows, err := n.Rows(query)
	Must(t, err)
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
	cursor, err := n.db.Query(query, arguments...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = cursor.Close() }() // Err reports a failed read
	names, err := cursor.Columns()
	if err != nil {
		return nil, err
	}
	var rows [][]any
	for cursor.Next() {
		row := make([]any, len(names))
		if err := cursor.Scan(listOf(len(row), func(i int) any { return &row[i] })...); err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, cursor.Err()
}

// answer runs a query and converts its result to the types that clients get.
func (n *Native) answer(query string, settings Settings) (Result, error) {
	if _, err := n.db.Exec("SET TimeZone = " + Literal(cmp.Or(settings["timezone"], "UTC"))); err != nil {
		return Result{}, err
	}
	columns, err := n.Rows("DESCRIBE " + query)
	if err != nil {
		return Result{}, err
	}
	result := Result{Names: distinctNames(firstColumn(columns))}
	types, casts, converted := make([]sqlType, len(columns)), make([]string, len(columns)), false
	for i, column := range columns {
		declared := parseType(fmt.Sprint(column[1]))
		types[i] = declared.onWire(settings["hugeint"] == "decimal")
		result.Types = append(result.Types, types[i].String())
		casts[i] = fmt.Sprintf("CAST(#%d AS %s)", i+1, types[i])
		converted = converted || declared.String() != types[i].String()
	}
	if converted {
		query = fmt.Sprintf("SELECT %s FROM (%s\n)", strings.Join(casts, ", "), strings.TrimRight(query, "; \n"))
	}
	result.Rows, err = n.Rows(query)
	for _, row := range result.Rows {
		for i := range row {
			row[i] = nativeValue(row[i], types[i])
		}
	}
	return result, err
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
