package query

import (
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

const (
	// maxBatchBytes stays well under the smallest message limit of any client,
	// which is 4 MiB. Only a single row may exceed it.
	maxBatchBytes = 2 << 20
	// Batches under both of these are joined, since a client pays for each.
	fewRows  = 2048
	fewBytes = 256 << 10
	// holdFor is how long rows may wait for company while others trickle in.
	holdFor = 100 * time.Millisecond
)

// output hands batches to a sink in the client's types and in good sizes.
type output struct {
	sink      Sink
	allocator memory.Allocator
	columns   []arrow.Field // as they arrive
	schema    *arrow.Schema // as they leave
	zone      func() (*time.Location, error)

	held                []arrow.RecordBatch
	heldRows, heldBytes int64
	heldSince           time.Time
}

func newOutput(sink Sink, allocator memory.Allocator, columns *arrow.Schema, settings Settings) *output {
	fields := columns.Fields()
	zone := sync.OnceValues(func() (*time.Location, error) { return time.LoadLocation(settings.TimeZone) })
	return &output{sink: sink, allocator: allocator, columns: fields, schema: resultSchema(fields, settings), zone: zone}
}

// write borrows columns.
func (o *output) write(columns []arrow.Array, rows int64) error {
	if rows == 0 {
		return nil
	}
	batch, err := buildBatch(o.schema, rows, func(i int, field arrow.Field) (arrow.Array, error) {
		data, err := conformer{o.allocator, field.Name, o.zone}.conform(columns[i].Data(), o.columns[i], field.Type)
		if err != nil {
			return nil, err
		}
		defer data.Release()
		return array.MakeFromData(data), nil
	})
	if err != nil {
		return err
	}
	size := batchBytes(batch)
	if rows >= fewRows || size >= fewBytes {
		defer batch.Release()
		if err := o.flush(); err != nil {
			return err
		}
		return o.send(batch)
	}
	if len(o.held) == 0 {
		o.heldSince = time.Now()
	}
	o.held, o.heldRows, o.heldBytes = append(o.held, batch), o.heldRows+rows, o.heldBytes+size
	if o.heldRows >= 4*fewRows || o.heldBytes >= 4*fewBytes || time.Since(o.heldSince) > holdFor {
		return o.flush()
	}
	return nil
}

func buildBatch(schema *arrow.Schema, rows int64, column func(int, arrow.Field) (arrow.Array, error)) (arrow.RecordBatch, error) {
	columns := make([]arrow.Array, 0, schema.NumFields())
	defer func() {
		for _, built := range columns {
			built.Release()
		}
	}()
	for i := range schema.NumFields() {
		built, err := column(i, schema.Field(i))
		if err != nil {
			return nil, err
		}
		columns = append(columns, built)
	}
	return array.NewRecordBatch(schema, columns, rows), nil
}

// flush sends the batches that are held, as one.
func (o *output) flush() error {
	defer o.drop()
	switch len(o.held) {
	case 0:
		return nil
	case 1:
		return o.send(o.held[0])
	}
	pieces := make([]arrow.Array, len(o.held))
	joined, err := buildBatch(o.schema, o.heldRows, func(i int, _ arrow.Field) (arrow.Array, error) {
		for k, batch := range o.held {
			pieces[k] = batch.Column(i)
		}
		return array.Concatenate(pieces, o.allocator)
	})
	if err != nil {
		return err
	}
	defer joined.Release()
	return o.send(joined)
}

func (o *output) drop() {
	for _, batch := range o.held {
		batch.Release()
	}
	o.held, o.heldRows, o.heldBytes = o.held[:0], 0, 0
}

// send halves a batch until its parts fit a message.
func (o *output) send(batch arrow.RecordBatch) error {
	rows := batch.NumRows()
	if rows == 1 || batchBytes(batch) <= maxBatchBytes {
		return o.sink.Write(batch)
	}
	first, second := batch.NewSlice(0, rows/2), batch.NewSlice(rows/2, rows)
	defer first.Release()
	defer second.Release()
	if err := o.send(first); err != nil {
		return err
	}
	return o.send(second)
}

// batchBytes is about the size of a batch's rows on the wire.
func batchBytes(batch arrow.RecordBatch) (size int64) {
	for _, column := range batch.Columns() {
		size += int64(rangeBytes(column.Data(), 0, column.Len()))
	}
	return size
}

func rangeBytes(data arrow.ArrayData, start, rows int) int {
	if rows == 0 {
		return 0
	}
	start += data.Offset()
	size := rows / 8
	switch dataType := data.DataType().(type) {
	case arrow.FixedWidthDataType:
		return size + rows*dataType.BitWidth()/8
	case *arrow.FixedSizeListType:
		return size + rangeBytes(data.Children()[0], start*int(dataType.Len()), rows*int(dataType.Len()))
	case *arrow.StructType:
		for _, member := range data.Children() {
			size += rangeBytes(member, start, rows)
		}
		return size
	}
	offsets := arrow.GetData[int32](data.Buffers()[1].Bytes())
	first, length := int(offsets[start]), int(offsets[start+rows]-offsets[start])
	if len(data.Children()) > 0 {
		length = rangeBytes(data.Children()[0], first, length)
	}
	return size + rows*arrow.Int32SizeBytes + length
}
