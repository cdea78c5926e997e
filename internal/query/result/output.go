package result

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

// Sink receives one endpoint's rows.
type Sink interface {
	// Start is called once, before any slow work.
	Start(schema *arrow.Schema) error
	// Write borrows a batch, and retains it to keep it.
	Write(batch arrow.RecordBatch) error
}

// Marker is a Sink that can tell its client something between two batches.
type Marker interface {
	Mark(metadata []byte) error
}

// Discard is a Sink that drops its rows.
type Discard struct{}

func (Discard) Start(*arrow.Schema) error     { return nil }
func (Discard) Write(arrow.RecordBatch) error { return nil }

// Output hands batches to a sink in the client's types and in good sizes.
type Output struct {
	sink      Sink
	allocator memory.Allocator
	columns   []arrow.Field // as they arrive
	schema    *arrow.Schema // as they leave
	zone      func() (*time.Location, error)

	held                []arrow.RecordBatch
	heldRows, heldBytes int64
	heldSince           time.Time
}

// NewOutput starts the sink. columns are in DuckDB's own types.
func NewOutput(sink Sink, allocator memory.Allocator, columns *arrow.Schema, settings Types) (*Output, error) {
	fields := columns.Fields()
	zone := sync.OnceValues(func() (*time.Location, error) { return time.LoadLocation(settings.TimeZone) })
	o := &Output{sink: sink, allocator: allocator, columns: fields, schema: Schema(fields, settings), zone: zone}
	return o, sink.Start(o.schema)
}

// Write borrows a batch.
func (o *Output) Write(batch arrow.RecordBatch) error {
	return o.WriteColumns(batch.Columns(), batch.NumRows())
}

// WriteColumns borrows the columns of a batch.
func (o *Output) WriteColumns(columns []arrow.Array, rows int64) error {
	if rows == 0 {
		return nil
	}
	batch, err := Build(o.schema, rows, func(i int, field arrow.Field) (arrow.Array, error) {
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
	size := Bytes(batch)
	if rows >= fewRows || size >= fewBytes {
		defer batch.Release()
		if err := o.Flush(); err != nil {
			return err
		}
		return o.send(batch)
	}
	if len(o.held) == 0 {
		o.heldSince = time.Now()
	}
	o.held, o.heldRows, o.heldBytes = append(o.held, batch), o.heldRows+rows, o.heldBytes+size
	if o.heldRows >= 4*fewRows || o.heldBytes >= 4*fewBytes || time.Since(o.heldSince) > holdFor {
		return o.Flush()
	}
	return nil
}

// Flush sends the batches that are held, as one.
func (o *Output) Flush() error {
	defer o.Drop()
	switch len(o.held) {
	case 0:
		return nil
	case 1:
		return o.send(o.held[0])
	}
	pieces := make([]arrow.Array, len(o.held))
	joined, err := Build(o.schema, o.heldRows, func(i int, _ arrow.Field) (arrow.Array, error) {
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

// Drop frees the batches that are held.
func (o *Output) Drop() {
	for _, batch := range o.held {
		batch.Release()
	}
	o.held, o.heldRows, o.heldBytes = o.held[:0], 0, 0
}

// send halves a batch until its parts fit a message.
func (o *Output) send(batch arrow.RecordBatch) error {
	rows := batch.NumRows()
	if rows == 1 || Bytes(batch) <= maxBatchBytes {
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
