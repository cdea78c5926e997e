package fanout

import (
	"encoding/binary"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightgate/fileformat/format"
	"flightgate/pushdown"
)

// These bound what a write remembers.
const (
	maxPartitions = 100_000
	maxValueBytes = 255
)

// partition is the rows with one set of partition values.
type partition struct {
	values []pushdown.Value
	// selected are its rows of the step in hand, and lastStep when it had any.
	selected []int32
	lastStep int

	// Rows wait in spilled, and then in buffered, which takes held bytes.
	spilled                   []segment
	spilledRows, spilledBytes int
	buffered                  *buffer
	held                      int

	// isListed says that it is among the writer's waiting.
	isListed bool
	// open says that it counts against maxOpenFiles.
	open bool
	// turn is closed when its latest job ends. The job in turn owns file.
	turn chan struct{}
	file *file
}

// router finds the partition of each row.
type router struct {
	keys    []arrow.Field
	sources []int // the batches' column for each key
	// trial encodes each partition's values, which no file holds, only to refuse
	// those that the table's types cannot.
	trial      format.Encoding
	byName     map[string]*partition
	partitions []*partition
	touched    []*partition
}

func newRouter(options Options) (r *router, err error) {
	r = &router{byName: map[string]*partition{}}
	for _, name := range options.PartitionBy {
		source := pushdown.FindColumn(options.Schema, name)
		if source < 0 {
			return nil, pushdown.Errorf(pushdown.InvalidArgument, "the rows have no partition column %q", name)
		}
		key := options.Schema.Field(source)
		if kind := pushdown.TypeOf(key).Kind; !kind.IsOrdered() {
			return nil, pushdown.Errorf(pushdown.InvalidArgument,
				"the column %q cannot partition a table, as its type is %s", name, pushdown.TypeName(key))
		}
		r.keys, r.sources = append(r.keys, key), append(r.sources, source)
	}
	if len(r.keys) > 0 {
		r.trial, err = options.Encoder.NewEncoding(format.Target{Fields: r.keys})
	}
	return r, err
}

// route returns the partitions of some rows, each with its rows selected.
func (r *router) route(batch arrow.RecordBatch, start, end int) (_ []*partition, err error) {
	for _, p := range r.touched {
		if p.selected = p.selected[:0]; len(r.partitions) > maxOpenFiles {
			p.selected = nil
		}
	}
	r.touched = r.touched[:0]
	columns, namers := make([]arrow.Array, len(r.keys)), make([]namer, len(r.keys))
	for i, source := range r.sources {
		columns[i], namers[i] = batch.Column(source), namerOf(batch.Column(source))
	}
	var p *partition
	var name, previous []byte
	for row := start; row < end; row++ {
		name = name[:0]
		for i, column := range columns {
			if column.IsNull(row) {
				name = append(name, 0)
			} else {
				name = namers[i](append(name, 1), row)
			}
		}
		if p == nil || string(name) != string(previous) {
			if p = r.byName[string(name)]; p == nil {
				if p, err = r.add(string(name), columns, row); err != nil {
					return nil, err
				}
			}
			name, previous = previous, name
		}
		if len(p.selected) == 0 {
			r.touched = append(r.touched, p)
		}
		p.selected = append(p.selected, int32(row))
	}
	return r.touched, nil
}

// namer appends bytes that tell a row's value from all others of its column.
type namer func(name []byte, row int) []byte

func namerOf(column arrow.Array) namer {
	switch column := column.(type) {
	case *array.Boolean:
		return func(name []byte, row int) []byte { return strconv.AppendBool(name, column.Value(row)) }
	case *array.String:
		return func(name []byte, row int) []byte { return appendSized(name, column.Value(row)) }
	case *array.Binary:
		return func(name []byte, row int) []byte { return appendSized(name, column.ValueString(row)) }
	}
	width, data := column.DataType().(arrow.FixedWidthDataType).Bytes(), column.Data()
	return func(name []byte, row int) []byte {
		return append(name, data.Buffers()[1].Bytes()[(data.Offset()+row)*width:][:width]...)
	}
}

func appendSized(name []byte, value string) []byte {
	return append(binary.AppendUvarint(name, uint64(len(value))), value...)
}

func (r *router) add(name string, columns []arrow.Array, row int) (*partition, error) {
	if len(r.partitions) == maxPartitions {
		return nil, pushdown.Errorf(pushdown.ResourceExhausted,
			"the write has over the limit of %d partitions; partition by a coarser column, or write in parts", maxPartitions)
	}
	if r.trial != nil {
		if err := r.trial.Append(new(r.trial.NewRows()), columns, []int32{int32(row)}); err != nil {
			return nil, err
		}
	}
	p := new(partition)
	for i, key := range r.keys {
		value := pushdown.ValueAt(pushdown.TypeOf(key), columns[i], row)
		if len(value.Data) > maxValueBytes {
			return nil, pushdown.Errorf(pushdown.InvalidArgument,
				"a value of the partition column %q has %d bytes, over the limit of %d for a folder's name; shorten it",
				key.Name, len(value.Data), maxValueBytes)
		}
		p.values = append(p.values, value)
	}
	r.byName[name], r.partitions = p, append(r.partitions, p)
	return p, nil
}
