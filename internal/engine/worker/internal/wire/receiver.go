package wire

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/arrays"
)

// Receiver reads what a [Sender] writes.
type Receiver struct {
	Lane *Lane
	// Shared is the sender's half of the memory.
	Shared []byte
	// Schema may be nil, if the sender's was.
	Schema *arrow.Schema
	// Allocator takes a copy of each batch. Without one, a batch can be read only
	// until the next is asked for.
	Allocator memory.Allocator
	// Planned is called with the first frame.
	Planned func(map[int]int)
	// Reply is set when Next finds the end.
	Reply Reply

	dictionaries []arrow.ArrayData
	layout       []int64
	owesMark     bool
}

// Next returns nil at the end. It panics if the allocator does, or a frame is malformed.
func (r *Receiver) Next() (arrow.RecordBatch, error) {
	var f frame
	if err := r.sendMark(); err != nil {
		return nil, err
	}
	if err := r.Lane.Receive(&f); err != nil {
		return nil, err
	}
	if r.owesMark = f.Marked; r.Planned != nil {
		r.Planned(f.Planned)
		r.Planned = nil
	}
	if f.Last {
		if err := r.Lane.Receive(&r.Reply); err != nil {
			return nil, err
		}
		return nil, r.sendMark()
	}
	if r.layout = f.Layout; r.Schema == nil {
		r.Schema = arrow.NewSchema(f.Columns, nil)
	}
	return r.batch(f.Rows)
}

func (r *Receiver) sendMark() error {
	if !r.owesMark {
		return nil
	}
	r.owesMark = false
	_, err := r.Lane.socket.Write([]byte{0})
	return err
}

func (r *Receiver) batch(rows int64) (arrow.RecordBatch, error) {
	columns := make([]arrow.Array, 0, r.Schema.NumFields())
	defer func() {
		for _, column := range columns {
			column.Release()
		}
	}()
	schema := r.Schema
	var retyped []arrow.Field
	for i := range schema.NumFields() {
		declared := schema.Field(i).Type
		data, err := r.column(i, declared)
		if err != nil {
			return nil, err
		}
		columns = append(columns, array.MakeFromData(data))
		if data.Release(); columns[i].DataType().ID() != declared.ID() {
			if retyped == nil {
				retyped = schema.Fields()
			}
			retyped[i].Type = columns[i].DataType()
		}
	}
	if retyped != nil {
		schema = arrow.NewSchema(retyped, nil)
	}
	return array.NewRecordBatch(schema, columns, rows), nil
}

func (r *Receiver) number() int {
	n := r.layout[0]
	r.layout = r.layout[1:]
	return int(n)
}

// column leaves dictionaries to the collector, since only a worker gets them.
func (r *Receiver) column(i int, dataType arrow.DataType) (_ arrow.ArrayData, err error) {
	switch r.number() {
	case plain:
		return r.array(dataType)
	case shortDecimal:
		return r.array(shortened(dataType))
	case newDictionary:
		if r.dictionaries == nil {
			r.dictionaries = make([]arrow.ArrayData, r.Schema.NumFields())
		}
		if r.dictionaries[i], err = r.array(dataType); err != nil {
			return nil, err
		}
	}
	indexes, err := r.array(arrow.PrimitiveTypes.Int32)
	if err != nil {
		return nil, err
	}
	defer indexes.Release()
	return array.NewDataWithDictionary(encoded(dataType), indexes.Len(), indexes.Buffers(), indexes.NullN(), indexes.Offset(), r.dictionaries[i].(*array.Data)), nil
}

func (r *Receiver) array(dataType arrow.DataType) (arrow.ArrayData, error) {
	length, offset, nulls := r.number(), r.number(), r.number()
	buffers := make([]*memory.Buffer, r.number())
	defer memory.ReleaseBuffers(buffers)
	for i := range buffers {
		switch at, size := r.number(), r.number(); {
		case at == absent:
		case at == inline:
			buffers[i] = r.buffer(size)
			if _, err := io.ReadFull(r.Lane.in, buffers[i].Bytes()); err != nil {
				return nil, err
			}
		case r.Allocator == nil:
			buffers[i] = memory.NewBufferBytes(r.Shared[at : at+size])
		default:
			bytes := r.Shared[at : at+size]
			buffers[i] = r.buffer(size)
			copy(buffers[i].Bytes(), bytes)
		}
	}
	var children []arrow.ArrayData
	defer func() { release(children) }()
	if nested, ok := dataType.(arrow.NestedType); ok {
		for _, member := range nested.Fields() {
			child, err := r.array(member.Type)
			if err != nil {
				return nil, err
			}
			children = append(children, child)
		}
	}
	return array.NewData(dataType, length, buffers, children, nulls, offset), nil
}

func (r *Receiver) buffer(size int) *memory.Buffer {
	if r.Allocator == nil {
		return memory.NewBufferBytes(make([]byte, size))
	}
	return arrays.Unwritten(r.Allocator, size)
}
