package writes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/parquet-go/parquet-go"

	"flightgate/fileformat"
	"flightgate/pushdown"
	"flightgate/tests/services"
)

// absent stands for the rows of a table that does not exist.
const absent = "absent"

var (
	text    = pushdown.Type{Kind: pushdown.Varchar}
	columns = arrow.NewSchema([]arrow.Field{pushdown.Type{Kind: pushdown.BigInt}.Field("id"), text.Field("p")}, nil)
	lent    = pushdown.ReadOptions{Allocator: memory.DefaultAllocator}
	events  = pushdown.TableName{Table: "events"}
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == childFlag {
		child(os.Args[2], os.Args[3], os.Args[4])
		return
	}
	services.Main(m)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fails(t testing.TB, err error, code pushdown.Code, words string) {
	t.Helper()
	if err == nil || pushdown.CodeOf(err) != code || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v (%v), want %v with %q", err, pushdown.CodeOf(err), code, words)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

// open trusts listings for so long that only the journal can show a write.
func open(t testing.TB, location string, options fileformat.Options) *fileformat.Source {
	t.Helper()
	options.Refresh = time.Hour
	source, err := fileformat.Open(location, options)
	must(t, err)
	t.Cleanup(func() { must(t, source.Close()) })
	return source
}

func writable(t testing.TB, root string) *fileformat.Source {
	return open(t, root, fileformat.Options{Writable: true})
}

func readOnly(t testing.TB, root string) *fileformat.Source {
	return open(t, root, fileformat.Options{})
}

func change(mode pushdown.WriteMode) pushdown.Write {
	return pushdown.Write{Table: events, Mode: mode, Schema: columns, PartitionBy: []string{"p"}}
}

func only(partition string) pushdown.Write {
	write := change(pushdown.Overwrite)
	write.Where = map[string]pushdown.Value{"p": pushdown.BytesValue(text, []byte(partition))}
	return write
}

// batchOf reads rows written as "1:a 2:b", or "3" for a NULL partition.
func batchOf(schema *arrow.Schema, rows string) (arrow.RecordBatch, error) {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	defer builder.Release()
	for row := range strings.FieldsSeq(rows) {
		cells := append(strings.SplitN(row, ":", max(2, schema.NumFields())), array.NullValueStr)
		for i, column := range builder.Fields() {
			if err := column.AppendValueFromString(cells[i]); err != nil {
				return nil, err
			}
		}
	}
	return builder.NewRecordBatch(), nil
}

// begin stages some rows.
func begin(ctx context.Context, source pushdown.Writable, write pushdown.Write, rows string) (pushdown.Writer, error) {
	batch, err := batchOf(write.Schema, rows)
	if err != nil {
		return nil, err
	}
	defer batch.Release()
	writer, err := source.BeginWrite(ctx, write, lent)
	if err != nil {
		return nil, err
	}
	if err := writer.Write(batch); err != nil {
		return nil, errors.Join(err, writer.Close())
	}
	return writer, nil
}

// finish returns the commit's own outcome, as a statement does.
func finish(writer pushdown.Writer, err error) error {
	if err != nil {
		return err
	}
	defer func() { _ = writer.Close() }()
	return writer.Commit()
}

func put(source *fileformat.Source, write pushdown.Write, rows string) error {
	return finish(begin(context.Background(), source, write, rows))
}

func scan(table pushdown.Table) (string, error) {
	var rows []string
	for split, err := range table.Scan().Splits(context.Background(), pushdown.PlanOptions{}) {
		if err != nil {
			return "", err
		}
		reader, err := table.Scan().Open(context.Background(), split, lent)
		if err != nil {
			return "", err
		}
		for err == nil {
			var batch arrow.RecordBatch
			if batch, err = reader.Next(); err == nil {
				rows = append(rows, spell(batch)...)
				batch.Release()
			}
		}
		if closed := reader.Close(); !errors.Is(err, io.EOF) || closed != nil {
			return "", errors.Join(err, closed)
		}
	}
	slices.Sort(rows)
	return strings.Join(rows, " "), nil
}

func spell(batch arrow.RecordBatch) (rows []string) {
	for row := range int(batch.NumRows()) {
		var cells []string
		for _, column := range batch.Columns() {
			if column.IsValid(row) {
				cells = append(cells, column.ValueStr(row))
			}
		}
		rows = append(rows, strings.Join(cells, ":"))
	}
	return rows
}

func query(source *fileformat.Source) (string, error) {
	table, err := source.Table(context.Background(), events)
	if pushdown.CodeOf(err) == pushdown.NotFound {
		return absent, nil
	} else if err != nil {
		return "", err
	}
	return scan(table)
}

func rowsOf(t testing.TB, source *fileformat.Source) string {
	t.Helper()
	rows, err := query(source)
	must(t, err)
	return rows
}

type idRow struct {
	ID int64 `parquet:"id,optional"`
}

// foreign writes a file as another tool would.
func foreign(t testing.TB, root, name string, id int64) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o777))
	must(t, parquet.WriteFile(filepath.Join(root, name), []idRow{{id}}))
}

func filesIn(t testing.TB, root string) (names []string) {
	t.Helper()
	must(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

// tidy fails unless the lake holds just the rows of a state, as another reader finds
// them, and the journals of its tables.
func tidy(t testing.TB, root, state string) {
	t.Helper()
	want, got := map[string][]string{}, map[string][]string{}
	for i, rows := range strings.Split(state, "; ") {
		table := "events"
		if i > 0 {
			table, rows, _ = strings.Cut(rows, " ")
		}
		if rows != absent {
			got[table] = nil
			want[table] = slices.DeleteFunc(strings.Fields(rows), func(word string) bool { return strings.ContainsAny(word, "+/") })
		}
	}
	for _, name := range filesIn(t, root) {
		table, rest, _ := strings.Cut(name, "/")
		isEntry, _ := filepath.Match("_flightgate/*.json", rest)
		isRetired, _ := filepath.Match("_flightgate/retired/*/*", rest)
		if _, exists := want[table]; exists && (isEntry || isRetired && filepath.Ext(name) == "") {
			continue
		}
		if filepath.Ext(name) != ".parquet" {
			t.Fatalf("%s is left over", name)
		}
		read, err := parquet.ReadFile[idRow](filepath.Join(root, name))
		must(t, err)
		for _, row := range read {
			got[table] = append(got[table], fmt.Sprintf("%d:%s", row.ID, strings.TrimPrefix(filepath.Base(filepath.Dir(name)), "p=")))
		}
	}
	for _, rows := range got {
		slices.Sort(rows)
	}
	equal(t, fmt.Sprint(got), fmt.Sprint(want))
}
