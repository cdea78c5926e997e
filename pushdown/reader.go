package pushdown

import (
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
