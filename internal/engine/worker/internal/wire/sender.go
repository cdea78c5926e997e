package wire

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/arrays"
	"flightgate/internal/engine/worker/internal/shared"
)

// A sender runs at most two groups of batches ahead of its receiver.
const (
	groupBytes   = 1 << 20
	groupBatches = 16
	gatherFor    = 2 * time.Millisecond
)

// Sender passes batches by their places in shared memory, and holds each until the
// receiver is done with it.
type Sender struct {
	// Gathers lets a batch wait for the next, while they come quickly.
	Gathers bool

	lane      *Lane
	arena     *shared.Arena
	allocator memory.Allocator
	fields    []arrow.Field

	dictionaries []sentDictionary
	introduction introduction
	frame        frame
	sentAt       time.Time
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

// Announce tells the receiver of a plan's scans, with the next frame.
func (s *Sender) Announce(planned map[int]int) { s.introduction.Planned = planned }

// Write borrows a batch. After an error, the conversation can only be finished or abandoned.
func (s *Sender) Write(batch arrow.RecordBatch) error {
	if batch.NumRows() == 0 {
		return nil
	}
	s.frame, s.inlined = append(s.frame[:0], 0, batch.NumRows(), 0), s.inlined[:0]
	if s.fields == nil {
		s.fields = batch.Schema().Fields()
		s.introduction.Columns = s.fields
	}
	for i := range s.fields {
		if err := s.addColumn(i, batch.Column(i).Data()); err != nil {
			return err
		}
	}
	s.batches++
	endsGroup := s.bytes >= groupBytes || s.batches >= groupBatches
	if endsGroup {
		s.frame[flagsAt] = marked
	}
	if err := s.put(); err != nil {
		return err
	}
	for _, bytes := range s.inlined {
		if _, err := s.lane.out.Write(bytes); err != nil {
			return err
		}
	}
	// Waking the receiver costs as much as decoding a narrow batch.
	if s.Gathers && !endsGroup && time.Since(s.sentAt) < gatherFor {
		return nil
	}
	err := s.lane.out.Flush()
	if err == nil && endsGroup {
		err = s.endGroup()
	}
	s.sentAt = time.Now()
	return err
}

func (s *Sender) put() error {
	told := s.introduction
	if s.introduction = (introduction{}); told.Columns != nil || told.Planned != nil {
		s.frame[flagsAt] |= introduced
	}
	if err := s.frame.write(s.lane); err != nil || s.frame[flagsAt]&introduced == 0 {
		return err
	}
	return s.lane.encoder.Encode(told)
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
	holds := len(s.current) > 0
	if s.frame = append(s.frame[:0], last, 0, 0); holds {
		s.frame[flagsAt] |= marked
	}
	err := s.put()
	if err == nil {
		err = s.lane.Send(&reply)
	}
	if err == nil && holds {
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

// CheckType fails unless a column's array is of its field's type, or of a form that may stand for it.
func CheckType(given arrow.DataType, field arrow.Field) error {
	wanted := field.Type
	switch given.ID() {
	case arrow.DICTIONARY:
		wanted = encoded(wanted)
	case arrow.DECIMAL32, arrow.DECIMAL64:
		wanted = arrays.ShortDecimal(wanted)
	}
	if !arrow.TypeEqual(given, wanted) {
		return fmt.Errorf("a source gave %s for column %q of type %s", given, field.Name, field.Type)
	}
	return nil
}

func (s *Sender) addColumn(i int, data arrow.ArrayData) error {
	if err := CheckType(data.DataType(), s.fields[i]); err != nil { // the receiver takes it from the schema
		return err
	}
	switch data.DataType().ID() {
	case arrow.DECIMAL32, arrow.DECIMAL64:
		s.frame = append(s.frame, shortDecimal)
	case arrow.DICTIONARY:
		if err := s.addDictionary(i, data.Dictionary()); err != nil {
			return err
		}
		data = array.NewData(arrow.PrimitiveTypes.Int32, data.Len(), data.Buffers(), nil, data.NullN(), data.Offset())
		defer data.Release()
	default:
		s.frame = append(s.frame, plain)
	}
	placed, err := s.place(data)
	if err == nil {
		s.current = append(s.current, placed)
		s.addArray(placed)
	}
	return err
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
		s.frame = append(s.frame, sameDictionary)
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
	*d, s.frame = sentDictionary{values, placed}, append(s.frame, newDictionary)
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
	s.frame = append(s.frame, int64(data.Len()), int64(data.Offset()), int64(data.NullN()), int64(len(data.Buffers())))
	for _, buffer := range data.Buffers() {
		if buffer == nil {
			s.frame = append(s.frame, absent, 0)
			continue
		}
		bytes := buffer.Bytes()
		at, inside := s.arena.Offset(bytes)
		if !inside {
			at, s.inlined = inline, append(s.inlined, bytes)
		}
		s.frame, s.bytes = append(s.frame, int64(at), int64(len(bytes))), s.bytes+len(bytes)
	}
	for _, child := range data.Children() {
		s.addArray(child)
	}
}
