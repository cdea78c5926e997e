package flight

import (
	"bytes"
	"errors"
	"io"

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

// parameters returns an upload's rows as an IPC stream of one batch, or nothing
// if it has no values.
func (u *upload) parameters() ([]byte, error) {
	stream, received := u.rest, sizeOf(u.first)
	if received > maxParameterBytes {
		return nil, errParametersTooLarge
	}
	u.rest = receiver(func() (*flight.FlightData, error) {
		data, err := stream.Recv()
		if received += sizeOf(data); received > maxParameterBytes {
			return nil, errParametersTooLarge
		}
		return data, err
	})
	decoding := &boundedAllocator{limit: 2 * maxParameterBytes, refusal: errParametersTooLarge}
	encoded, err := pushdown.Recovering(func() ([]byte, error) {
		batches, err := receiveBatches(u, decoding)
		if err != nil || len(batches) == 0 {
			return nil, err
		}
		return encodeAsOne(batches)
	})
	switch {
	// Arrow's reader does not pass every error on as it is.
	case max(received, len(encoded)) > maxParameterBytes, decoding.allocated > decoding.limit, errors.Is(err, errParametersTooLarge):
		return nil, errParametersTooLarge
	case err != nil:
		return nil, invalid("cannot read the parameters: %v", err)
	}
	return encoded, nil
}

func receiveBatches(data *upload, allocator memory.Allocator) (batches []arrow.RecordBatch, err error) {
	reader, err := flight.NewRecordReader(data, ipc.WithAllocator(allocator))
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
