package policy

import (
	"context"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// guardedReader runs the policy's statement on each of a source's batches.
type guardedReader struct {
	pushdown.Reader
	ctx     context.Context
	scan    guardedScan
	options pushdown.ReadOptions
	ready   engine.Batches
}

func (r *guardedReader) Next() (arrow.RecordBatch, error) {
	batch, err := r.next()
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, r.scan.conceal(err)
	}
	return batch, err
}

func (r *guardedReader) next() (_ arrow.RecordBatch, err error) {
	defer pushdown.Recover(&err)
	for len(r.ready) == 0 {
		batch, err := r.Reader.Next()
		if err != nil || r.scan.sql == "" {
			return batch, err
		}
		if err := r.apply(batch); err != nil {
			return nil, err
		}
	}
	batch := r.ready[0]
	r.ready = r.ready[1:]
	return batch, nil
}

func (r *guardedReader) apply(batch arrow.RecordBatch) error {
	defer batch.Release()
	s := r.scan
	shown, err := engine.Compute(r.ctx, s.table.engine, engine.Query{
		SQL: s.sql, Inputs: []engine.Input{{Schema: s.read.Schema(), Rows: batch.NumRows(), Parts: 1}}, TimeZone: policyZone,
		Schema: arrow.NewSchema(append(s.schema.Fields(), pushdown.Type{Kind: pushdown.Boolean}.Field("")), nil),
	}, batch, r.options.Allocator)
	defer shown.Release()
	for _, rows := range shown {
		r.ready = append(r.ready, array.NewRecordBatch(s.schema, rows.Columns()[:s.schema.NumFields()], rows.NumRows()))
	}
	return err
}

func (r *guardedReader) Close() error {
	r.ready.Release()
	r.ready = nil
	return r.scan.conceal(r.Reader.Close())
}
