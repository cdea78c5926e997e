package text

import (
	"cmp"
	"context"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/fileformat/format"
	"flightgate/pushdown"
)

// The formats. Delimited rows are saved under any extension but JSON's.
var (
	CSV = &format.Format{
		Name: formatCSV, Title: "CSV", Extensions: []string{".csv"},
		AlsoReads: []string{formatTSV, formatText}, Compressible: true, Driver: driver(formatCSV),
	}
	TSV = &format.Format{
		Name: formatTSV, Extensions: []string{".tsv", ".tab"},
		AlsoReads: []string{formatCSV, formatText}, Compressible: true, Driver: driver(formatTSV),
	}
	JSON = &format.Format{
		Name: formatJSON, Aliases: []string{"jsonl", "ndjson", "newline_delimited", "nd", "array", "unstructured"},
		Title: "JSON", Extensions: []string{".json", ".jsonl", ".ndjson"},
		AlsoReads: []string{formatCSV, formatTSV, formatText}, Compressible: true, Driver: driver(formatJSON),
	}
	// Lines reads each line as one value.
	Lines = &format.Format{
		Name: formatText, Aliases: []string{"txt"}, Title: "text", Extensions: []string{".txt", ".text"},
		AlsoReads: []string{formatCSV, formatTSV, formatJSON}, Compressible: true, Driver: driver(formatText),
	}
)

// driver is a format's name.
type driver string

const (
	formatCSV  = "csv"
	formatTSV  = "tsv"
	formatJSON = "json"
	formatText = "text"
)

var _ format.Appendable = driver("")

// Fit declines every filter, as each row is parsed all the same.
func (*layout) Fit(pushdown.Expr) pushdown.Fit { return pushdown.Declined }

// Open implements [format.Layout].
func (l *layout) Open(ctx context.Context, file format.File, request format.Request, options pushdown.ReadOptions) (pushdown.Reader, error) {
	options.Allocator = cmp.Or(options.Allocator, memory.DefaultAllocator)
	return format.Project(request.Columns, options.Allocator, func(names []string) (pushdown.Reader, error) {
		return l.newReader(ctx, file, names, request, options)
	})
}
