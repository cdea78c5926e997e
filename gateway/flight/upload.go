package flight

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/limits"
	"flightgate/pushdown"
)

// maxBatchBytes is what one uploaded batch may grow to when it is decompressed.
const maxBatchBytes = 512 << 20

var errBatchTooLarge = pushdown.Errorf(pushdown.ResourceExhausted, "a batch may hold at most %d MiB; send smaller ones", maxBatchBytes>>20)

// upload is a DoPut stream whose first message has been looked at.
type upload struct {
	first *flight.FlightData
	rest  flight.DataStreamReader
	// ended says that the client closed the stream; failure, that it broke.
	ended   bool
	failure error
}

// Recv returns the next message that holds Arrow data.
func (u *upload) Recv() (*flight.FlightData, error) {
	for {
		data, err := u.first, error(nil)
		if u.first = nil; data == nil {
			data, err = u.rest.Recv()
		}
		if u.ended = errors.Is(err, io.EOF); !u.ended {
			u.failure = err
		}
		if err != nil || len(data.GetDataHeader()) > 0 {
			return data, err
		}
	}
}

// receiver makes a function a [flight.DataStreamReader].
type receiver func() (*flight.FlightData, error)

func (r receiver) Recv() (*flight.FlightData, error) { return r() }

func sizeOf(data *flight.FlightData) int { return len(data.GetDataHeader()) + len(data.GetDataBody()) }

// rows is an app.Upload.
func (u *upload) rows(call *limits.Call, write func(array.RecordReader) (int64, error)) (int64, error) {
	stream := u.rest
	u.rest = receiver(func() (data *flight.FlightData, err error) {
		err = call.Wait(func() (err error) {
			data, err = stream.Recv()
			return err
		})
		call.Count(0, int64(sizeOf(data)))
		return data, err
	})
	decoding := &boundedAllocator{limit: maxBatchBytes, refusal: errBatchTooLarge}
	reader, err := flight.NewRecordReader(u, ipc.WithAllocator(decoding))
	if errors.Is(err, io.EOF) && u.ended {
		return write(nil)
	} else if err != nil {
		return 0, invalid("cannot read the rows: %v", cmp.Or(u.failure, err))
	}
	defer reader.Release()
	if reader.Schema().NumFields() == 0 {
		return write(nil)
	}
	return write(&rowStream{Reader: reader, data: u, decoding: decoding})
}

// rowStream reads an upload's batches one at a time, and checks each. It ends
// without an error only if the client closed the stream in good order.
type rowStream struct {
	*flight.Reader
	data     *upload
	decoding *boundedAllocator
	err      error
}

func (s *rowStream) Next() bool {
	s.decoding.allocated = 0
	more := s.err == nil && s.Reader.Next()
	switch {
	case s.err != nil:
	case more:
		if err := validate(s.RecordBatch()); err != nil {
			s.err = invalid("a batch is malformed: %v", err)
		}
	case s.data.failure != nil:
		s.err = s.data.failure
	case s.Reader.Err() != nil || !s.data.ended:
		s.err = invalid("cannot read the rows: %v", cmp.Or(s.Reader.Err(), io.ErrUnexpectedEOF))
	}
	return more && s.err == nil
}

func (s *rowStream) Err() error { return s.err }

// boundedAllocator keeps compressed data from outgrowing a limit as it is
// decoded. An allocator has no way to refuse but to panic.
type boundedAllocator struct {
	memory.GoAllocator
	allocated, limit int
	refusal          error
}

func (a *boundedAllocator) Allocate(size int) []byte { return a.Reallocate(size, nil) }

func (a *boundedAllocator) Reallocate(size int, old []byte) []byte {
	if a.allocated += min(max(size-len(old), 0), a.limit+1); a.allocated > a.limit {
		panic(a.refusal)
	}
	return a.GoAllocator.Reallocate(size, old)
}

// validate passes over the null type and whatever contains it, because
// Arrow's check refuses the null arrays that its own reader makes.
func validate(batch arrow.RecordBatch) error {
	for _, column := range batch.Columns() {
		if holdsNullType(arrow.Field{Type: column.DataType()}) {
			continue
		}
		if text, ok := column.(*array.String); ok && isSoundText(text) {
			continue
		}
		if err := array.ValidateFull(column); err != nil {
			return err
		}
	}
	return nil
}

// isSoundText checks a column's bytes as one text. Arrow checks each string alone, which is a
// tenth of an ingest's CPU.
func isSoundText(column *array.String) bool {
	if column.Len() == 0 || array.Validate(column) != nil {
		return false
	}
	data := array.NewData(arrow.BinaryTypes.Binary, column.Len(), column.Data().Buffers(), nil, column.Data().NullN(), column.Data().Offset())
	defer data.Release()
	asBytes := array.NewBinaryData(data)
	defer asBytes.Release()
	if array.ValidateFull(asBytes) != nil {
		return false
	}
	text, offsets := asBytes.ValueBytes(), asBytes.ValueOffsets()
	for _, offset := range offsets {
		if at := int(offset - offsets[0]); at < len(text) && !utf8.RuneStart(text[at]) {
			return false
		}
	}
	return utf8.Valid(text)
}

func holdsNullType(field arrow.Field) bool {
	nested, ok := field.Type.(arrow.NestedType)
	return field.Type.ID() == arrow.NULL || ok && slices.ContainsFunc(nested.Fields(), holdsNullType)
}
