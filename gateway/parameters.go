package gateway

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/pushdown"
)

const (
	// maxParameterBytes keeps a handle, with the longest SQL, in a 4 MiB message.
	maxParameterBytes = 2 << 20
	maxParameterRows  = 10_000
)

var errParametersTooLarge = pushdown.Errorf(pushdown.ResourceExhausted,
	"parameters are limited to %d rows and %d MiB; send them in several executions", maxParameterRows, maxParameterBytes>>20)

// upload is a DoPut stream whose first message has been looked at. It is also
// the allocator for decoding it, so that compressed data cannot outgrow the limit.
type upload struct {
	memory.GoAllocator
	first               *flight.FlightData
	rest                flight.DataStreamReader
	received, allocated int
	// unlimited is set for rows that are used as they come.
	unlimited bool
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
		if u.received += len(data.GetDataHeader()) + len(data.GetDataBody()); u.tooLarge() {
			return nil, errParametersTooLarge
		}
		if err != nil || len(data.GetDataHeader()) > 0 {
			return data, err
		}
	}
}

func (u *upload) tooLarge() bool {
	return !u.unlimited && (u.received > maxParameterBytes || u.allocated > 2*maxParameterBytes)
}

func (u *upload) Allocate(size int) []byte { return u.Reallocate(size, nil) }

func (u *upload) Reallocate(size int, old []byte) []byte {
	if u.allocated += min(max(size-len(old), 0), 2*maxParameterBytes+1); u.tooLarge() {
		panic(errParametersTooLarge)
	}
	return u.GoAllocator.Reallocate(size, old)
}

// receiveParameters returns an upload's rows as an IPC stream of one batch, or
// nothing if it has no values.
func receiveParameters(data *upload) ([]byte, error) {
	encoded, err := pushdown.Recovering(func() ([]byte, error) {
		batches, err := receiveBatches(data)
		if err != nil || len(batches) == 0 {
			return nil, err
		}
		return encodeAsOne(batches)
	})
	switch {
	case data.tooLarge(), len(encoded) > maxParameterBytes, errors.Is(err, errParametersTooLarge):
		return nil, errParametersTooLarge
	case err != nil:
		return nil, invalid("cannot read the parameters: %v", err)
	}
	return encoded, nil
}

func receiveBatches(data *upload) (batches []arrow.RecordBatch, err error) {
	reader, err := flight.NewRecordReader(data, ipc.WithAllocator(data))
	if errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer reader.Release()
	for left := int64(maxParameterRows); reader.Next(); {
		batch := reader.RecordBatch()
		if batch.NumRows() <= 0 || batch.NumCols() == 0 {
			continue
		}
		if left -= batch.NumRows(); left < 0 {
			return nil, errParametersTooLarge
		}
		if err := validate(batch); err != nil {
			return nil, err
		}
		batch.Retain() // left to the garbage collector
		batches = append(batches, batch)
	}
	return batches, reader.Err()
}

// validate passes over the null type and whatever contains it, because
// Arrow's check refuses the null arrays that its own reader makes.
func validate(batch arrow.RecordBatch) error {
	for _, column := range batch.Columns() {
		if holdsNullType(arrow.Field{Type: column.DataType()}) {
			continue
		}
		if err := array.ValidateFull(column); err != nil {
			return err
		}
	}
	return nil
}

func holdsNullType(field arrow.Field) bool {
	nested, ok := field.Type.(arrow.NestedType)
	return field.Type.ID() == arrow.NULL || ok && slices.ContainsFunc(nested.Fields(), holdsNullType)
}

func encodeAsOne(batches []arrow.RecordBatch) ([]byte, error) {
	whole, err := concatenate(batches)
	if err != nil {
		return nil, err
	}
	var encoded bytes.Buffer
	writer := ipc.NewWriter(&encoded, ipc.WithSchema(whole.Schema()), ipc.WithAllocator(heap))
	err = errors.Join(writer.Write(whole), writer.Close())
	return encoded.Bytes(), err
}

func concatenate(batches []arrow.RecordBatch) (whole arrow.RecordBatch, err error) {
	if len(batches) == 1 {
		return batches[0], nil
	}
	columns := make([]arrow.Array, batches[0].NumCols())
	for i := range columns {
		parts := make([]arrow.Array, len(batches))
		for j, batch := range batches {
			parts[j] = batch.Column(i)
		}
		if columns[i], err = array.Concatenate(parts, heap); err != nil {
			return nil, err
		}
	}
	return array.NewRecordBatch(batches[0].Schema(), columns, int64(columns[0].Len())), nil
}

// decodeParameters undoes receiveParameters. The caller releases the batch.
func decodeParameters(encoded []byte) (arrow.RecordBatch, error) {
	if len(encoded) == 0 {
		return nil, nil
	}
	reader, err := ipc.NewReader(bytes.NewReader(encoded), ipc.WithAllocator(heap))
	if err != nil {
		return nil, err
	}
	defer reader.Release()
	batch, err := reader.Read()
	if err != nil {
		return nil, err
	}
	batch.Retain()
	return batch, nil
}
