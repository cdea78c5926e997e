package pushdown

import (
	"context"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
)

// ReaderOf returns a reader over batches already in memory, and takes them
// over.
func ReaderOf(batches ...arrow.RecordBatch) Reader { return &bufferedReader{batches} }

type bufferedReader struct{ batches []arrow.RecordBatch }

func (r *bufferedReader) Next() (arrow.RecordBatch, error) {
	if len(r.batches) == 0 {
		return nil, io.EOF
	}
	batch := r.batches[0]
	r.batches[0], r.batches = nil, r.batches[1:]
	return batch, nil
}

func (r *bufferedReader) Close() error {
	for _, batch := range r.batches {
		batch.Release()
	}
	r.batches = nil
	return nil
}

// OneSplit lists the splits of a scan that is not divided.
func OneSplit(yield func(Split, error) bool) { yield(Split{}, nil) }

// EachBatch lends visit each of a reader's batches, until either fails. It closes
// the reader.
func EachBatch(reader Reader, visit func(arrow.RecordBatch) error) error {
	for {
		batch, err := reader.Next()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a short read
			return reader.Close()
		}
		if err == nil {
			err = visit(batch)
			batch.Release()
		}
		if err != nil {
			return errors.Join(err, reader.Close())
		}
	}
}

// ReadScan lends visit each batch of a scan, until either fails.
func ReadScan(ctx context.Context, scan Scan, options ReadOptions, visit func(arrow.RecordBatch) error) error {
	for split, err := range scan.Splits(ctx, PlanOptions{Counters: options.Counters}) {
		var reader Reader
		if err == nil {
			reader, err = scan.Open(ctx, split, options)
		}
		if err == nil {
			err = EachBatch(reader, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
