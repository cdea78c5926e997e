package parquet

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"

	"flightgate/fileformat/format"
	"flightgate/fileformat/parquet/internal/meta"
	"flightgate/internal/inference"
	"flightgate/pushdown"
)

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

var (
	integer = pushdown.Type{Kind: pushdown.Integer}
	bigint  = pushdown.Type{Kind: pushdown.BigInt}
	double  = pushdown.Type{Kind: pushdown.Double}
	varchar = pushdown.Type{Kind: pushdown.Varchar}
)

func check(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func expectRows(t tester, got []string, want ...string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("row %d:\n got %.600s\nwant %.600s", i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("got %d rows, want %d", len(got), len(want))
	}
}

// testFile counts its reads, and can fail one.
type testFile struct {
	mu                   sync.Mutex
	data                 []byte
	footer               *meta.Footer
	reads, bytes, failAt int
	batches              int
	groupsRead           int64
	remote               *remoteFile // if set, reads go through it
}

var errDisk = errors.New("the disk is gone")

func (f *testFile) ReadAt(p []byte, offset int64) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.reads++; f.reads == f.failAt {
		return 0, errDisk
	}
	f.bytes += len(p)
	return bytes.NewReader(f.data).ReadAt(p, offset)
}

func open(t tester, data []byte) *testFile {
	t.Helper()
	footer, err := meta.ReadFooter(bytes.NewReader(data), int64(len(data)))
	check(t, err)
	return &testFile{data: data, footer: footer}
}

// everything requests each row group and column, in the file's own types.
func everything(footer *meta.Footer, filters ...pushdown.Expr) format.Request {
	request := format.Request{Filters: filters}
	for i := range footer.Units() {
		request.Units = append(request.Units, i)
	}
	for _, field := range inference.Settle(openFields(footer)) {
		request.Columns = append(request.Columns, format.Column{Path: pushdown.Path{field.Name}, Field: field})
	}
	return request
}

func drain(file io.ReaderAt, footer *meta.Footer, request format.Request, options pushdown.ReadOptions, visit func(arrow.RecordBatch)) error {
	reader, err := newReader(context.Background(), file, footer, request, options)
	if err != nil {
		return err
	}
	for {
		batch, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return reader.Close()
		} else if err != nil {
			return errors.Join(err, reader.Close())
		}
		visit(batch)
		batch.Release()
	}
}

// try renders each row as text, and checks types and leaks on the way.
func (f *testFile) try(t tester, request format.Request, dictionaries bool) (rows []string, err error) {
	t.Helper()
	allocator := memory.NewCheckedAllocator(memory.NewGoAllocator())
	defer allocator.AssertSize(t, 0)
	options := pushdown.ReadOptions{Allocator: allocator, Counters: new(pushdown.Counters), Dictionaries: dictionaries}
	f.reads, f.bytes, f.batches = 0, 0, 0
	var file io.ReaderAt = f
	if f.remote != nil {
		*f.remote = remoteFile{testFile: f, held: map[[2]int64]int{}}
		file = f.remote
	}
	err = drain(file, f.footer, request, options, func(batch arrow.RecordBatch) {
		f.batches++
		for i, column := range batch.Columns() {
			got := column.DataType()
			if encoded, ok := got.(*arrow.DictionaryType); ok && dictionaries {
				got = encoded.ValueType
			} else if short, ok := got.(arrow.DecimalType); ok && dictionaries {
				got = &arrow.Decimal128Type{Precision: short.GetPrecision(), Scale: short.GetScale()}
			}
			if want := request.Columns[i].Field.Type; !arrow.TypeEqual(got, want) {
				t.Fatalf("column %d is %s, want %s", i, got, want)
			}
		}
		for row := range int(batch.NumRows()) {
			rows = append(rows, renderEach(int(batch.NumCols()), func(i int) string { return render(batch.Column(i), row) }))
		}
	})
	f.groupsRead = options.Counters.Totals()[pushdown.RowGroupsRead]
	return rows, err
}

func (f *testFile) rows(t tester, request format.Request) []string {
	t.Helper()
	rows, err := f.try(t, request, false)
	check(t, err)
	return rows
}

func (f *testFile) where(t tester, filters ...pushdown.Expr) []string {
	t.Helper()
	return f.rows(t, everything(f.footer, filters...))
}

func renderEach(n int, part func(int) string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = part(i)
	}
	return strings.Join(parts, " ")
}

func render(column arrow.Array, row int) string {
	if column.IsNull(row) {
		return "NULL"
	}
	switch column := column.(type) {
	case *array.Dictionary:
		return render(column.Dictionary(), column.GetValueIndex(row))
	case *array.Decimal32:
		return fmt.Sprint(int32(column.Value(row)))
	case *array.Decimal64:
		short := column.DataType().(*arrow.Decimal64Type)
		return renderValue(pushdown.WideValue(decimal(short.Precision, short.Scale), decimal128.FromI64(int64(column.Value(row)))))
	case *array.Struct:
		return "{" + renderEach(column.NumField(), func(i int) string { return render(column.Field(i), row) }) + "}"
	case array.ListLike:
		first, end := column.ValueOffsets(row)
		return "[" + renderEach(int(end-first), func(i int) string { return render(column.ListValues(), int(first)+i) }) + "]"
	case *array.MonthDayNanoInterval:
		return fmt.Sprint(column.Value(row))
	}
	return renderValue(pushdown.ValueAt(pushdown.TypeOf(arrow.Field{Type: column.DataType()}), column, row))
}

func renderValue(v pushdown.Value) string {
	switch {
	case v.Null:
		return "NULL"
	case v.Type.Kind.IsBytes():
		return string(v.Data)
	case v.Type.Kind.IsFloat():
		return fmt.Sprint(v.Float())
	}
	return v.Wide().BigInt().String()
}

func compare(path string, op pushdown.Op, constants ...pushdown.Value) pushdown.Expr {
	args := []pushdown.Expr{pushdown.ColumnExpr(constants[0].Type, strings.Split(path, ".")...)}
	if op != pushdown.IsNull && op != pushdown.IsNotNull {
		for _, constant := range constants {
			args = append(args, pushdown.LiteralExpr(constant))
		}
	}
	return pushdown.Predicate(op, args...)
}

func text(s string) pushdown.Value { return pushdown.BytesValue(varchar, []byte(s)) }

// valuesOf takes ints, float64s, strings and nils.
func valuesOf(t pushdown.Type, items ...any) (values []pushdown.Value) {
	for _, item := range items {
		switch item := item.(type) {
		case int:
			values = append(values, pushdown.IntValue(t, int64(item)))
		case float64:
			values = append(values, pushdown.FloatValue(t, item))
		case string:
			values = append(values, pushdown.BytesValue(t, []byte(item)))
		default:
			values = append(values, pushdown.NullValue(t))
		}
	}
	return values
}

// write stores columns named a, b, c and so on, with arrow-go's writer.
func write(t tester, columns [][]pushdown.Value, properties ...arrowparquet.WriterProperty) []byte {
	t.Helper()
	var fields []arrow.Field
	for i, column := range columns {
		fields = append(fields, column[0].Type.Field(string(rune('a'+i))))
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	for i, column := range columns {
		for _, value := range column {
			value.AppendTo(builder.Field(i))
		}
	}
	return writeBatch(t, builder.NewRecordBatch(), properties...)
}

func writeBatch(t tester, batch arrow.RecordBatch, properties ...arrowparquet.WriterProperty) []byte {
	t.Helper()
	var out bytes.Buffer
	writer, err := pqarrow.NewFileWriter(batch.Schema(), &out, arrowparquet.NewWriterProperties(properties...), pqarrow.DefaultWriterProps())
	check(t, err)
	check(t, writer.Write(batch))
	check(t, writer.Close())
	return out.Bytes()
}

// patch rewrites a file's footer. The edit may append to the body before it.
func patch(t tester, data []byte, edit func(stored *pq.FileMetaData, body *[]byte)) []byte {
	t.Helper()
	end := len(data) - 8 // the footer's length, and the magic
	start := end - int(binary.LittleEndian.Uint32(data[end:]))
	var stored pq.FileMetaData
	check(t, thrift.Unmarshal(new(thrift.CompactProtocol), data[start:end], &stored))
	body := slices.Clone(data[:start])
	edit(&stored, &body)
	return seal(body, marshal(t, &stored))
}

func seal(body, footer []byte) []byte {
	return slices.Concat(body, footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte(meta.Magic))
}

func marshal(t tester, value any) []byte {
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), value)
	check(t, err)
	return encoded
}

func openFields(parsed *meta.Footer) []arrow.Field {
	f := &footer{Footer: parsed}
	return f.widened(f.gauges())
}
