package fileformat

import (
	"cmp"
	"context"
	"io"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightgate/fileformat/format"
	"flightgate/fileformat/formats"
	"flightgate/pushdown"
)

// digits is a format like Avro, and unlike any that is registered: it has magic bytes
// but no footer. After the magic, each digit is a row. Its option names the column.
type digits struct{ column string }

const digitsMagic = "Dig\x01"

func (digits) OptionNames() []string { return []string{"digit_column"} }

func (digits) ParseOption(spelling, _ string) (string, error) {
	if spelling == "digit_column" {
		return spelling, nil
	}
	return "", nil
}

func (digits) Bind(_ context.Context, table format.Table) (format.Layout, error) {
	return digits{cmp.Or(table.Options["digit_column"], "id")}, nil
}

func (d digits) Schema() *arrow.Schema {
	return arrow.NewSchema([]arrow.Field{bigint.Field(d.column)}, nil)
}

func (digits) Describe() string               { return "digits" }
func (digits) Fit(pushdown.Expr) pushdown.Fit { return pushdown.Declined }

func (d digits) Open(ctx context.Context, file format.File, request format.Request, options pushdown.ReadOptions) (pushdown.Reader, error) {
	return format.Project(request.Columns, options.Allocator, func([]string) (pushdown.Reader, error) {
		content, err := file.Open(ctx)
		if err != nil {
			return nil, err
		}
		rows := io.NewSectionReader(content, int64(len(digitsMagic)), file.Size-int64(len(digitsMagic)))
		return &digitReader{content, rows, array.NewRecordBuilder(options.Allocator, d.Schema())}, nil
	})
}

type digitReader struct {
	io.Closer
	rows    io.Reader
	builder *array.RecordBuilder
}

func (r *digitReader) Next() (arrow.RecordBatch, error) {
	var digit [1]byte
	if _, err := io.ReadFull(r.rows, digit[:]); err != nil {
		return nil, err
	}
	r.builder.Field(0).(*array.Int64Builder).Append(int64(digit[0] - '0'))
	return r.builder.NewRecordBatch(), nil
}

func TestANewFormatNeedsOnlyRegistering(t *testing.T) {
	registered := formats.All
	t.Cleanup(func() { formats.All = registered })
	formats.All = append(slices.Clip(registered), &format.Format{Name: "digits", Extensions: []string{".avro"}, Magic: []string{digitsMagic}, Driver: digits{}})

	l := newLake(t)
	l.put("t/day=1/a.avro", []byte(digitsMagic+"12"))
	l.put("t/day=2/000000_0", []byte(digitsMagic+"3"))
	l.put("t/day=2/notes.txt", []byte("not data"))
	source := l.serve(".", Options{})
	l.holds(l.table(source, "t"))("id BIGINT, day INTEGER: 1/1 2/1 3/2")
	l.holds(l.define(source, given{"format": "digits", "digit_column": "n"}, "t/day=1/a.avro"))("n BIGINT: 1 2")
	_, err := l.define(source, given{"header": "true"}, "t")
	l.fails(err, pushdown.InvalidArgument, "the option header does not apply to the format digits")

	pruned, fits := l.scan(source).WithFilters([]pushdown.Expr{is(day, pushdown.Equal, 1), is(id, pushdown.Equal, 2)})
	l.equal(slices.Equal(fits, []pushdown.Fit{pushdown.Exact, pushdown.Declined}), "true")
	l.equal(l.rows(pruned), "[1/1 2/1]")

	c := l.consume(false)
	c.next("[1/1 2/1 3/2]")
	l.put("t/day=3/b.avro", []byte(digitsMagic+"4"))
	c.next("[4/3]")

	l.ids("t/day=4/c.parquet", 5)
	_, err = l.try(l.scan(l.serve(".", Options{})), pushdown.PlanOptions{})
	l.fails(err, pushdown.FailedPrecondition, "the table mixes formats")
}
