package conformance_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"flightgate/fileformat"
	"flightgate/pushdown"
	"flightgate/tests/conformance"
	"flightgate/tests/harness"
)

// textFixture has DuckDB write each table with the options of COPY, and declares
// its schema, since text does not say how wide an integer is.
func textFixture(extension, copyOptions string, options map[string]string) conformance.Fixture {
	var read atomic.Int64
	return conformance.Fixture{
		Store: func(t testing.TB, native *conformance.Native, tables []conformance.Table) pushdown.Source {
			dir, configured := t.TempDir(), map[string]map[string]string{}
			for _, table := range tables {
				schema, selected := textColumns(t, native, table)
				configured[table.Name] = map[string]string{"schema": schema}
				for name, value := range options {
					configured[table.Name][name] = value
				}
				eachPartition(t, native, dir, table, func(query, path string) {
					harness.Must(t, os.MkdirAll(filepath.Dir(path), 0o750))
					native.Exec(t, fmt.Sprintf("COPY (SELECT %s FROM (%s)) TO %s (%s)", selected, query, conformance.Literal(path+extension), copyOptions))
				})
			}
			source, err := fileformat.Open(dir, fileformat.Options{Tables: configured, OnRead: func(_ string, bytes int) { read.Add(int64(bytes)) }})
			harness.Must(t, err)
			return source
		},
		Cost:   read.Load,
		Lacks:  []conformance.Trait{conformance.Exotic}, // INTERVAL
		Claims: conformance.Claims{Limit: true, Columns: true, WholeRows: true},
	}
}

// textColumns returns a table's schema, and its stored columns with the nested
// ones as JSON.
func textColumns(t testing.TB, native *conformance.Native, table conformance.Table) (schema, selected string) {
	rows, err := native.Rows("DESCRIBE " + conformance.Quote(table.Name))
	harness.Must(t, err)
	var declared, stored []string
	for _, row := range rows {
		name, sqlType := conformance.Quote(fmt.Sprint(row[0])), fmt.Sprint(row[1])
		declared = append(declared, name+" "+sqlType)
		if strings.HasSuffix(sqlType, "]") || strings.HasPrefix(sqlType, "STRUCT") || strings.HasPrefix(sqlType, "MAP") {
			name = "to_json(" + name + ") AS " + name
		}
		if !slices.Contains(table.PartitionBy, fmt.Sprint(row[0])) {
			stored = append(stored, name)
		}
	}
	return strings.Join(declared, ", "), strings.Join(stored, ", ")
}

func csvFixture() conformance.Fixture {
	return textFixture(".csv", `FORMAT csv, NULLSTR '\N'`, map[string]string{"nullstr": `\N`})
}

func jsonFixture() conformance.Fixture { return textFixture(".jsonl", "FORMAT json", nil) }

func TestJSON(t *testing.T) { conformance.RunRandom(t, jsonFixture()) }

func TestCSV(t *testing.T) {
	fixture := csvFixture()
	if os.Getenv("FLIGHTGATE_SOAK") == "1" { // each query parses its tables again, which takes minutes
		conformance.Run(t, fixture)
		return
	}
	conformance.RunRandom(t, fixture)
}
