package fileformat

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"go.uber.org/goleak"

	"flightgate/fileformat/internal/scan"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	metadataName, rowIndexName = "_metadata", "row_index"
	// blockPartitions is how many partitions share one set of bounds.
	blockPartitions = 64
)

var (
	integer = pushdown.Type{Kind: pushdown.Integer}
	bigint  = pushdown.Type{Kind: pushdown.BigInt}
	double  = pushdown.Type{Kind: pushdown.Double}
	varchar = pushdown.Type{Kind: pushdown.Varchar}
	id      = pushdown.ColumnExpr(bigint, "id")
	day     = pushdown.ColumnExpr(integer, "day")
)

// lake is a folder of test files, and a record of which were opened.
type lake struct {
	testing.TB
	root   string
	mu     sync.Mutex
	opened map[string]bool
}

func newLake(t testing.TB) *lake {
	return &lake{TB: t, root: filepath.Join(t.TempDir(), "lake"), opened: map[string]bool{}}
}

func (l *lake) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l *lake) equal(got any, want string) {
	l.Helper()
	if text := fmt.Sprint(got); text != want {
		l.Errorf("got  %s\nwant %s", text, want)
	}
}

func (l *lake) fails(err error, code pushdown.Code, words ...string) {
	l.Helper()
	if err == nil || pushdown.CodeOf(err) != code ||
		slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(err.Error(), word) }) {
		l.Errorf("got %v (code %d), want code %d and %q", err, pushdown.CodeOf(err), code, words)
	}
}

func (l *lake) path(name string) string { return filepath.Join(l.root, name) }

func (l *lake) put(name string, content []byte) {
	l.must(os.MkdirAll(filepath.Dir(l.path(name)), 0o700))
	l.must(os.WriteFile(l.path(name), content, 0o600))
}

// encode writes JSON rows as Parquet, two rows to a row group.
func (l *lake) encode(rows string, fields []arrow.Field, options ...arrowparquet.WriterProperty) []byte {
	schema := arrow.NewSchema(fields, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader("["+rows+"]"))
	l.must(err)
	var out bytes.Buffer
	properties := arrowparquet.NewWriterProperties(append(options, arrowparquet.WithMaxRowGroupLength(2))...)
	writer, err := pqarrow.NewFileWriter(schema, &out, properties, pqarrow.DefaultWriterProps())
	l.must(err)
	l.must(errors.Join(writer.Write(batch), writer.Close()))
	return out.Bytes()
}

func (l *lake) write(name, rows string, fields ...arrow.Field) { l.put(name, l.encode(rows, fields)) }

// ids writes a file with one BIGINT column.
func (l *lake) ids(name string, ids ...int) {
	rows := make([]string, len(ids))
	for i, n := range ids {
		rows[i] = fmt.Sprintf(`{"id":%d}`, n)
	}
	l.write(name, strings.Join(rows, ","), bigint.Field("id"))
}

// days writes table t, where day d has the ids 10d to 10d+3.
func (l *lake) days(count int) {
	for d := 1; d <= count; d++ {
		l.ids(fmt.Sprintf("t/day=%d/f.parquet", d), 10*d, 10*d+1, 10*d+2, 10*d+3)
	}
}

// settle waits until the files written so far are old enough to be cached.
func (l *lake) settle() {
	written := storage.Object{Changed: time.Now().UnixNano() | 1}
	for !written.Settled() {
		time.Sleep(time.Millisecond)
	}
}

func (l *lake) serve(location string, options Options) *Source {
	l.settle()
	if options.Refresh == 0 {
		options.Refresh = time.Hour
	}
	options.OnRead = func(path string, _ int) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.opened[path] = true
	}
	source, err := Open(l.path(location), options)
	l.must(err)
	l.Cleanup(func() { l.must(source.Close()) })
	return source
}

// takeOpened returns the files opened since it was last called.
func (l *lake) takeOpened() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer clear(l.opened)
	return slices.Sorted(maps.Keys(l.opened))
}

func (l *lake) table(source *Source, name string) (pushdown.Table, error) {
	return source.Table(l.Context(), pushdown.TableName{Table: name})
}

// scan returns a scan of table t with filters that it must take exactly.
func (l *lake) scan(source *Source, filters ...pushdown.Expr) *scan.Scan {
	l.Helper()
	table, err := l.table(source, "t")
	l.must(err)
	l.takeOpened()
	filtered, fits := table.Scan().(pushdown.Filterer).WithFilters(filters)
	if slices.ContainsFunc(fits, func(fit pushdown.Fit) bool { return fit != pushdown.Exact }) {
		l.Fatalf("filters %v gave %v", filters, fits)
	}
	return filtered.(*scan.Scan)
}

func (l *lake) splits(s pushdown.Scan, options pushdown.PlanOptions) (splits []pushdown.Split, err error) {
	for split, err := range s.Splits(l.Context(), options) {
		if err != nil {
			return nil, err
		}
		splits = append(splits, split)
	}
	return splits, nil
}

// read returns rows as text, with a slash between columns.
func (l *lake) read(s pushdown.Scan, splits []pushdown.Split, counters *pushdown.Counters) (rows []string, err error) {
	allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer allocator.AssertSize(l, 0)
	for _, split := range splits {
		reader, err := s.Open(l.Context(), pushdown.Split{Data: split.Data}, pushdown.ReadOptions{Allocator: allocator, Counters: counters})
		if err != nil {
			return nil, err
		}
		batch, err := reader.Next()
		for ; err == nil; batch, err = reader.Next() {
			l.equal(describe(batch.Schema()), describe(s.Schema()))
			rows = append(rows, textOf(batch)...)
			batch.Release()
		}
		l.must(reader.Close())
		if !errors.Is(err, io.EOF) {
			return nil, err
		}
	}
	return rows, nil
}

func textOf(batch arrow.RecordBatch) (rows []string) {
	for row := range int(batch.NumRows()) {
		var cells []string
		for _, column := range batch.Columns() {
			cells = append(cells, strings.Clone(column.ValueStr(row)))
		}
		rows = append(rows, strings.Join(cells, "/"))
	}
	return rows
}

func (l *lake) try(s pushdown.Scan, options pushdown.PlanOptions) ([]string, error) {
	splits, err := l.splits(s, options)
	if err != nil {
		return nil, err
	}
	return l.read(s, splits, options.Counters)
}

func (l *lake) rows(s pushdown.Scan) []string {
	l.Helper()
	rows, err := l.try(s, pushdown.PlanOptions{})
	l.must(err)
	return rows
}

func describe(schema *arrow.Schema) string {
	var columns []string
	for _, field := range schema.Fields() {
		columns = append(columns, field.Name+" "+regexp.MustCompile(`^STRUCT\(.*`).ReplaceAllString(pushdown.TypeName(field), "STRUCT"))
	}
	return strings.Join(columns, ", ")
}

func is(column pushdown.Expr, op pushdown.Op, n int64) pushdown.Expr {
	return pushdown.Predicate(op, column, pushdown.LiteralExpr(pushdown.IntValue(column.Type, n)))
}
