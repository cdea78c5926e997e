package edit

import (
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightgate/fileformat/format"
	"flightgate/fileformat/internal/fanout"
	"flightgate/fileformat/internal/write"
	"flightgate/pushdown"
)

// output makes an edit's new files. It is safe for concurrent use.
type output struct {
	schema   *arrow.Schema
	encoding format.Encoding
	// stored has the table's column for each of the encoding's.
	stored []int
	create func(partition []pushdown.Value) (io.WriteCloser, error)

	mu sync.Mutex
	// added takes the rows that are new to their partitions.
	added *fanout.Writer
}

func newOutput(revision write.Revision, fields []arrow.Field) (*output, error) {
	o := &output{schema: arrow.NewSchema(fields, nil)}
	options, err := revision.Files(o.schema)
	if err != nil {
		return nil, err
	}
	if o.added, err = fanout.New(options); err != nil {
		return nil, err
	}
	o.encoding, o.create = o.added.Encoding(), options.Create
	names := pushdown.IndexNames(fields)
	for _, field := range options.Target.Fields {
		o.stored = append(o.stored, names.Find(field.Name))
	}
	return o, nil
}

// add borrows an array for each of the table's columns, or nil for one that is all NULL.
func (o *output) add(columns []arrow.Array, rows int) error {
	for i, column := range columns {
		if column == nil {
			columns[i] = nulls(o.schema.Field(i), rows)
		}
	}
	batch := array.NewRecordBatch(o.schema, columns, int64(rows))
	defer batch.Release()
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.added.Write(batch)
}
