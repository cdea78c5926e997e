package wire

import (
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/engine/worker/internal/shared"
)

// A sender runs at most two groups of batches ahead of its receiver.
const (
	groupBytes   = 512 << 10
	groupBatches = 8
)

// Sender passes batches by their places in shared memory, and holds each until the
// receiver is done with it.
type Sender struct {
	// Planned goes with the next frame.
	Planned map[int]int

	lane      *Lane
	arena     *shared.Arena
	allocator memory.Allocator
	fields    []arrow.Field

	dictionaries []sentDictionary
	layout       []int64
	inlined      [][]byte
	// earlier is the group that is marked, and current the one that is not yet.
	earlier, current []arrow.ArrayData
	awaitsMark       bool
	bytes, batches   int
}

type sentDictionary struct{ source, placed arrow.ArrayData }

// NewSender takes the schema that the receiver knows, or nil. It copies batches that
// are not from the arena into memory from the allocator, if it is given one. The
// caller releases it.
func NewSender(lane *Lane, arena *shared.Arena, allocator memory.Allocator, schema *arrow.Schema) *Sender {
	s := &Sender{lane: lane, arena: arena, allocator: allocator}
	if schema != nil {
		s.fields = append([]arrow.Field{}, schema.Fields()...)
	}
	return s
}

// Write borrows a batch. After an error, the conversation can only be finished or abandoned.
func (s *Sender) Write(batch arrow.RecordBatch) error {
	if batch.NumRows() == 0 {
		return nil
	}
	f := frame{Rows: batch.NumRows()}
	if s.fields == nil {
		s.fields = batch.Schema().Fields()
		f.Columns = s.fields
	}
	s.layout, s.inlined = s.layout[:0], s.inlined[:0]
	for i := range s.fields {
		if err := s.addColumn(i, batch.Column(i).Data()); err != nil {
			return err
		}
	}
	s.batches++
	f.Layout, f.Marked = s.layout, s.bytes >= groupBytes || s.batches >= groupBatches
	if err := s.put(f); err != nil {
		return err
	}
	for _, bytes := range s.inlined {
		if _, err := s.lane.out.Write(bytes); err != nil {
			return err
		}
	}
	if err := s.lane.out.Flush(); err != nil || !f.Marked {
		return err
	}
	return s.endGroup()
}

func (s *Sender) put(f frame) error {
	f.Planned, s.Planned = s.Planned, nil
	return s.lane.encoder.Encode(&f)
}

// endGroup follows a marked frame, and waits for the group before it.
func (s *Sender) endGroup() error {
	if err := s.awaitMark(); err != nil {
		return err
	}
	s.earlier, s.current, s.awaitsMark, s.bytes, s.batches = s.current, s.earlier, true, 0, 0
	return nil
}

func (s *Sender) awaitMark() error {
	if s.awaitsMark {
		if _, err := s.lane.in.ReadByte(); err != nil {
			return err
		}
	}
	release(s.earlier)
	s.earlier, s.awaitsMark = s.earlier[:0], false
	return nil
}

// Finish sends the reply, and waits until the receiver has used every batch.
func (s *Sender) Finish(reply Reply) error {
	marked := len(s.current) > 0
	err := s.put(frame{Last: true, Marked: marked})
	if err == nil {
		err = s.lane.Send(&reply)
	}
	if err == nil && marked {
		err = s.endGroup()
	}
	if err == nil {
		return s.awaitMark()
	}
	// Until the receiver closes the lane, it may be reading a batch.
	_, _ = io.Copy(io.Discard, s.lane.in)
	return err
}

// Release frees the batches that are held.
func (s *Sender) Release() {
	release(s.earlier)
	release(s.current)
	for _, d := range s.dictionaries {
		d.release()
	}
}

func release(held []arrow.ArrayData) {
	for _, data := range held {
		data.Release()
	}
}

func (d sentDictionary) release() {
	if d.source != nil {
		d.source.Release()
		d.placed.Release()
	}
}

// addColumn checks the column's type, since the receiver takes it from the schema.
func (s *Sender) addColumn(i int, data arrow.ArrayData) error {
	field := s.fields[i]
	switch given := data.DataType(); {
	case arrow.TypeEqual(given, field.Type):
		s.layout = append(s.layout, plain)
	case arrow.TypeEqual(given, shortened(field.Type)):
		s.layout = append(s.layout, shortDecimal)
	case arrow.TypeEqual(given, encoded(field.Type)):
		if err := s.addDictionary(i, data.Dictionary()); err != nil {
			return err
		}
		data = array.NewData(arrow.PrimitiveTypes.Int32, data.Len(), data.Buffers(), nil, data.NullN(), data.Offset())
		defer data.Release()
	default:
		return fmt.Errorf("a source gave %s for column %q of type %s", given, field.Name, field.Type)
	}
	placed, err := s.place(data)
	if err == nil {
		s.current = append(s.current, placed)
		s.addArray(placed)
	}
	return err
}

// shortened is the Decimal64 that may stand for a type, or nil.
func shortened(dataType arrow.DataType) arrow.DataType {
	if long, ok := dataType.(*arrow.Decimal128Type); ok && long.Precision >= 10 && long.Precision <= 18 {
		return &arrow.Decimal64Type{Precision: long.Precision, Scale: long.Scale}
	}
	return nil
}

func encoded(values arrow.DataType) arrow.DataType {
	return &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: values}
}

// addDictionary sends one only when it changes, so that the worker converts it once.
func (s *Sender) addDictionary(i int, values arrow.ArrayData) error {
	if s.dictionaries == nil {
		s.dictionaries = make([]sentDictionary, len(s.fields))
	}
	d := &s.dictionaries[i]
	if d.source == values {
		s.layout = append(s.layout, sameDictionary)
		return nil
	}
	placed, err := s.place(values)
	if err != nil {
		return err
	}
	if d.source != nil { // which batches in flight still use
		s.current = append(s.current, d.source, d.placed)
	}
	values.Retain()
	*d, s.layout = sentDictionary{values, placed}, append(s.layout, newDictionary)
	s.addArray(placed)
	return nil
}

// place returns an array in the arena, as far as it has room. The caller releases it.
func (s *Sender) place(data arrow.ArrayData) (arrow.ArrayData, error) {
	if !s.isOutside(data) {
		data.Retain()
		return data, nil
	}
	// This copies a slice's own rows, and not all of its buffers.
	whole := array.MakeFromData(data)
	defer whole.Release()
	copied, err := array.Concatenate([]arrow.Array{whole}, s.allocator)
	if err != nil {
		return nil, err
	}
	defer copied.Release()
	copied.Data().Retain()
	return copied.Data(), nil
}

func (s *Sender) isOutside(data arrow.ArrayData) bool {
	for _, buffer := range data.Buffers() {
		if buffer != nil && buffer.Len() > 0 {
			if _, inside := s.arena.Offset(buffer.Bytes()); !inside {
				return s.allocator != nil
			}
		}
	}
	return slices.ContainsFunc(data.Children(), s.isOutside)
}

func (s *Sender) addArray(data arrow.ArrayData) {
	s.layout = append(s.layout, int64(data.Len()), int64(data.Offset()), int64(data.NullN()), int64(len(data.Buffers())))
	for _, buffer := range data.Buffers() {
		if buffer == nil {
			s.layout = append(s.layout, absent, 0)
			continue
		}
		bytes := buffer.Bytes()
		at, inside := s.arena.Offset(bytes)
		if !inside {
			at, s.inlined = inline, append(s.inlined, bytes)
		}
		s.layout, s.bytes = append(s.layout, int64(at), int64(len(bytes))), s.bytes+len(bytes)
	}
	for _, child := range data.Children() {
		s.addArray(child)
	}
}
