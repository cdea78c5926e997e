package query

import (
	"bytes"
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"flightgate/internal/auth"
	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// Sink receives one endpoint's rows.
type Sink interface {
	// Start is called once, before any slow work.
	Start(schema *arrow.Schema) error
	// Write borrows a batch, and retains it to keep it.
	Write(batch arrow.RecordBatch) error
}

// Read sends an endpoint's rows to sink. It returns nil only when every split
// has reported completion.
func (s *Service) Read(ctx context.Context, who auth.Principal, encoded Endpoint, sink Sink) (err error) {
	defer pushdown.Recover(&err)
	decoded, err := decodeEndpoint(encoded)
	if err != nil {
		return err
	}
	return s.read(ctx, who, decoded, sink)
}

// reading is one endpoint being read.
type reading struct {
	*runningQuery
	service  *Service
	who      auth.Principal
	endpoint endpoint
	columns  *arrow.Schema // in DuckDB's own types
	output   *output
}

func (s *Service) read(ctx context.Context, who auth.Principal, e endpoint, sink Sink) error {
	literal, err := ipc.NewReader(bytes.NewReader(e.Columns))
	if err != nil {
		return fmt.Errorf("cannot read the ticket's schema: %w", err)
	}
	defer literal.Release()
	running, leave := s.join(e.Query)
	defer leave()
	r := reading{running, s, who, e, literal.Schema(), newOutput(sink, running.allocator, literal.Schema(), e.Settings)}
	defer r.output.drop()
	if err := sink.Start(r.output.schema); err != nil {
		return err
	}
	for literal.Next() {
		if err := r.output.write(literal.RecordBatch().Columns(), literal.RecordBatch().NumRows()); err != nil {
			return err
		}
	}
	if err := literal.Err(); err != nil {
		return err
	}
	for _, task := range e.Tasks {
		if err := r.run(ctx, task); err != nil {
			return err
		}
	}
	return r.output.flush()
}

func (r reading) run(ctx context.Context, t task) error {
	inputs := make([]engine.Input, len(t.Scans))
	for i, spec := range t.Scans {
		scan, err := spec.rebuild(ctx, r.service.catalog, r.who)
		if err != nil {
			return err
		}
		options := pushdown.ReadOptions{Allocator: r.allocator, Counters: spec.counters, Dictionaries: t.Direct == nil}
		inputs[i] = engine.Input{
			Schema: scan.Schema(), Rows: spec.Estimate.Rows, Parts: len(spec.Splits),
			Open: func(ctx context.Context, part int) (pushdown.Reader, error) {
				reader, err := scan.Open(ctx, spec.Splits[part], options)
				if err != nil {
					return nil, err
				}
				return countedReader{reader, spec.counters}, nil
			},
		}
	}
	if t.Direct != nil {
		return r.readDirectly(ctx, inputs[0], *t.Direct)
	}
	executor, err := r.executor()
	if err != nil {
		return err
	}
	return executor.Run(ctx, engine.Query{
		SQL: t.Remainder, Inputs: inputs, Schema: r.columns,
		TimeZone: r.endpoint.Settings.TimeZone, Constants: t.Constants, Allocator: r.allocator,
		OneOfMany: r.endpoint.Index > 0,
	}, func(batch arrow.RecordBatch) error { return r.output.write(batch.Columns(), batch.NumRows()) })
}

type countedReader struct {
	pushdown.Reader
	counters *pushdown.Counters
}

func (r countedReader) Next() (arrow.RecordBatch, error) {
	batch, err := r.Reader.Next()
	if err == nil {
		r.counters.Add(pushdown.RowsFromSource, batch.NumRows())
	}
	return batch, err
}

// evaluator lends DuckDB to sources, so that there is no second expression
// engine.
func (s *Service) evaluator(timeZone string) pushdown.Evaluator {
	return func(ctx context.Context, filters []pushdown.Expr, rows arrow.RecordBatch) ([]bool, error) {
		executor, err := s.engine.Borrow()
		if err != nil {
			return nil, err
		}
		defer s.engine.Return(executor)
		condition := pushdown.Predicate(pushdown.And, filters...).SQL(func(path pushdown.Path) string {
			return memberSQL(rows.Schema().FieldIndices(path[0])[0], path[1:])
		})
		input := engine.Input{Schema: rows.Schema(), Rows: rows.NumRows(), Parts: 1, Open: func(context.Context, int) (pushdown.Reader, error) {
			rows.Retain()
			return pushdown.ReaderOf(rows), nil
		}}
		var verdicts []bool
		err = executor.Run(ctx, engine.Query{
			SQL:    "SELECT CASE WHEN " + condition + " THEN true ELSE false END FROM " + scanCall(0) + " AS scanned",
			Inputs: []engine.Input{input}, Schema: arrow.NewSchema([]arrow.Field{booleanType.Field("keep")}, nil),
			TimeZone: timeZone, Allocator: s.allocator,
		}, func(batch arrow.RecordBatch) error {
			for row := range int(batch.NumRows()) {
				verdicts = append(verdicts, batch.Column(0).(*array.Boolean).Value(row))
			}
			return nil
		})
		return verdicts, err
	}
}
