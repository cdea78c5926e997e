package format_test

import (
	"context"
	"fmt"
	"io"
	"log"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/fileformat/format"
	"flightgate/fileformat/formats"
	"flightgate/internal/inference"
	"flightgate/pushdown"
)

var (
	integer = pushdown.Type{Kind: pushdown.Integer}
	bigint  = pushdown.Type{Kind: pushdown.BigInt}
	varchar = pushdown.Type{Kind: pushdown.Varchar}
)

// show prints some columns of a file. It works for any format that has no footer.
func show(f *format.Format, file format.File, columns ...format.Column) {
	ctx := context.Background()
	layout, err := f.Driver.Bind(ctx, format.Table{Sample: []format.File{file}})
	if err != nil {
		log.Fatal(err)
	}
	reader, err := layout.Open(ctx, file, format.Request{Columns: columns}, pushdown.ReadOptions{Allocator: memory.DefaultAllocator})
	if err != nil {
		log.Fatal(err)
	}
	if err := pushdown.EachBatch(reader, func(batch arrow.RecordBatch) error {
		for i, column := range batch.Columns() {
			fmt.Println(batch.ColumnName(i), column)
		}
		return nil
	}); err != nil {
		log.Fatal(err)
	}
}

// A table finds a file's format, binds a layout, and asks for a nested field and
// for the partition column that the file's folder gives it.
func Example() {
	file := format.InMemory("day=7/orders.json", []byte(`{"buyer": {"name": "Ada"}}`+"\n"+`{"buyer": null}`))
	show(formats.OfFile(file.Name), file,
		format.Column{Path: pushdown.Path{"buyer", "name"}, Field: varchar.Field("name")},
		format.Column{Constant: new(pushdown.IntValue(integer, 7)), Field: integer.Field("day")})
	// Output:
	// name ["Ada" (null)]
	// day [7 7]
}

// octets is a whole format, with a row for each byte of a file. Having no options
// and nothing to learn from a sample, it is its own layout.
type octets struct{}

var octet = pushdown.Type{Kind: pushdown.UTinyInt}.Field("octet")

func (octets) OptionNames() []string                   { return nil }
func (octets) ParseOption(_, _ string) (string, error) { return "", nil }

func (o octets) Bind(context.Context, format.Table) (format.Layout, error) { return o, nil }

func (octets) Schema() *arrow.Schema          { return arrow.NewSchema([]arrow.Field{octet}, nil) }
func (octets) Describe() string               { return "octets" }
func (octets) Fit(pushdown.Expr) pushdown.Fit { return pushdown.Declined }

func (o octets) Open(ctx context.Context, file format.File, request format.Request, options pushdown.ReadOptions) (pushdown.Reader, error) {
	return format.Project(request.Columns, options.Allocator, func([]string) (pushdown.Reader, error) {
		content, err := file.Open(ctx)
		if err != nil {
			return nil, err
		}
		rows := file.Size
		if request.Limit > 0 {
			rows = min(rows, request.Limit)
		}
		return &octetReader{content, io.NewSectionReader(content, 0, rows), array.NewRecordBuilder(options.Allocator, o.Schema())}, nil
	})
}

type octetReader struct {
	io.Closer
	rest    io.Reader
	builder *array.RecordBuilder
}

func (r *octetReader) Next() (arrow.RecordBatch, error) {
	values := make([]byte, pushdown.BatchRows)
	n, err := r.rest.Read(values)
	if n == 0 {
		return nil, err
	}
	r.builder.Field(0).(*array.Uint8Builder).AppendValues(values[:n], nil)
	return r.builder.NewRecordBatch(), nil
}

// A format that decodes whole columns leaves the rest of a request to Project. To
// serve its files as tables, add it to formats.All.
func ExampleDriver() {
	octetFormat := &format.Format{Name: "octets", Extensions: []string{".bin"}, Driver: octets{}}
	show(octetFormat, format.InMemory("a.bin", []byte("abc")),
		format.Column{Path: pushdown.Path{"octet"}, Field: octet},
		format.Column{Constant: new(pushdown.BytesValue(varchar, []byte("eu"))), Field: varchar.Field("region")})
	// Output:
	// octet [97 98 99]
	// region ["eu" "eu" "eu"]
}

func ExampleMerge() {
	untyped := func(name string) arrow.Field { return arrow.Field{Name: name, Type: arrow.Null} }
	files := []format.FileFields{
		{File: "a", Fields: []arrow.Field{integer.Field("id"), untyped("note"), untyped("never")}},
		{File: "b", Fields: []arrow.Field{bigint.Field("ID"), varchar.Field("note")}},
	}
	merged := format.Merge(files)
	for _, field := range inference.Settle(merged) {
		fmt.Println(field.Name, pushdown.TypeName(field))
	}
	merged = format.Merge(append(files, format.FileFields{File: "c", Fields: []arrow.Field{integer.Field("note")}}))
	fmt.Printf("%.74s\n", pushdown.WhyUnreadable(merged[1]))
	// Output:
	// id BIGINT
	// note VARCHAR
	// never INTEGER
	// column "note" cannot be read: "note" is VARCHAR in "b" but INTEGER in "c",
}
