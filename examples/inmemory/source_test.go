package inmemory_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/examples/inmemory"
	"flightgate/pushdown"
	"flightgate/tests/conformance"
	"flightgate/tests/harness"
)

func TestConformance(t *testing.T) {
	if testing.Short() {
		t.Skip("the suite takes a while")
	}
	var rowsLent atomic.Int64
	conformance.Run(t, conformance.Fixture{
		Store: func(t testing.TB, native *conformance.Native, tables []conformance.Table) pushdown.Source {
			var source inmemory.Source
			for _, table := range tables {
				columns, batches := native.Batches(t, table.Name)
				for i := range batches {
					batches[i] = counted{batches[i], &rowsLent}
				}
				source = append(source, inmemory.Table{Title: table.Name, Columns: columns, Batches: batches})
			}
			return source
		},
		Cost: rowsLent.Load,
		Claims: conformance.Claims{
			Equality: pushdown.Superset, Range: pushdown.Superset, In: pushdown.Superset, IsNull: pushdown.Superset,
		},
		SlowScans: true,
	})
}

// counted is a batch that counts its rows each time that it is lent.
type counted struct {
	arrow.RecordBatch
	rows *atomic.Int64
}

func (c counted) Retain() {
	c.rows.Add(c.NumRows())
	c.RecordBatch.Retain()
}

func TestTheManualQuotesThisPackage(t *testing.T) {
	read := func(path string) string {
		content, err := os.ReadFile(path)
		harness.Must(t, err)
		return strings.Join(strings.Fields(string(content)), " ")
	}
	files, _ := filepath.Glob("*.go")
	var code string
	for _, file := range files {
		code += read(file)
	}
	blocks := strings.Split(read("../../docs/adding-a-source.md"), "```go ")[1:]
	for _, block := range blocks {
		if quoted, _, _ := strings.Cut(block, " ```"); !strings.Contains(code, quoted) {
			t.Errorf("the code no longer has: %s", quoted)
		}
	}
	if len(blocks) == 0 {
		t.Error("the page has no code")
	}
}
