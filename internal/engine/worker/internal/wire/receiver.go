package wire

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/arrays"
	"flightgate/pushdown"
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
	// Chore is set when Next finds one in place of a batch. The caller closes its file.
	Chore *pushdown.Chore

	dictionaries []arrow.ArrayData
	// retyped is the last batch's schema, with its dictionaries and short decimals.
	retyped  *arrow.Schema
	frame    frame
	layout   []int64 // what is left of the frame
	owesMark bool
}

// Next returns nil at the end, or at a chore. It panics if the allocator does, or a frame is malformed.
func (r *Receiver) Next() (arrow.RecordBatch, error) {
	err := r.sendMark()
	if err == nil {
		r.frame, err = r.frame.read(r.Lane)
	}
	if err != nil {
		return nil, err
	}
	flags := r.frame[flagsAt]
	var told introduction
	if flags&introduced != 0 {
		if told, err = r.introduction(); err != nil {
			return nil, err
		}
	}
	if r.owesMark = flags&marked != 0; r.Planned != nil {
		r.Planned(told.Planned)
		r.Planned = nil
	}
	if flags&delegated != 0 && r.Allocator == nil {
		r.Chore, err = r.chore()
		return nil, err
	}
	if flags&last != 0 {
		if err := r.Lane.Receive(&r.Reply); err != nil {
			return nil, err
		}
		return nil, r.sendMark()
	}
	if r.layout = r.frame[headLength:]; r.Schema == nil {
		r.Schema = arrow.NewSchema(told.Columns, nil)
	}
	return r.batch(r.frame[rowsAt])
}

func (r *Receiver) introduction() (told introduction, err error) {
	err = r.Lane.Receive(&told)
	return told, err
}

func (r *Receiver) sendMark() error {
	if !r.owesMark {
		return nil
	}
	r.owesMark = false
	_, err := r.Lane.wire.Write([]byte{0})
	return err
}

func (r *Receiver) batch(rows int64) (arrow.RecordBatch, error) {
	columns := make([]arrow.Array, 0, r.Schema.NumFields())
	defer func() {
		for _, column := range columns {
			column.Release()
		}
	}()
	if r.retyped == nil {
		r.retyped = r.Schema
	}
	changed := false
	for i := range r.Schema.NumFields() {
		data, err := r.column(i, r.Schema.Field(i).Type)
		if err != nil {
			return nil, err
		}
		columns = append(columns, array.MakeFromData(data))
		changed = changed || data.DataType().ID() != r.retyped.Field(i).Type.ID()
		data.Release()
	}
	if changed {
		fields := r.Schema.Fields()
		for i, column := range columns {
			fields[i].Type = column.DataType()
		}
		r.retyped = arrow.NewSchema(fields, nil)
	}
	return array.NewRecordBatch(r.retyped, columns, rows), nil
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
		return r.array(arrays.ShortDecimal(dataType))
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
