package query

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"flightgate/internal/auth"
	"flightgate/internal/engine"
	"flightgate/internal/limits"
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
	if err := s.recheck(who, decoded.Permits); err != nil {
		return err
	}
	sent := &countingSink{Sink: sink, limit: math.MaxInt64}
	err = s.read(ctx, who, decoded, sent)
	for _, batch := range decoded.Batches {
		batch.Query, batch.Endpoint = decoded.Query, decoded.Index
		s.streams.Delivered(batch, sent.rows, err)
	}
	return err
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

func (s *Service) read(ctx context.Context, who auth.Principal, e endpoint, sink *countingSink) (err error) {
	if e.Leased {
		end := s.leases.open(ctx, e.Query, e.Index)
		defer func() { end(err) }()
	}
	literal, err := ipc.NewReader(bytes.NewReader(e.Columns))
	if err != nil {
		return fmt.Errorf("cannot read the ticket's schema: %w", err)
	}
	defer literal.Release()
	if call := limits.CallOf(ctx); call != nil && e.Follow != nil {
		if err := call.Follow(); err != nil {
			return err
		}
	}
	ctx, running, leave := s.join(ctx, e.Query, e.Threads)
	defer leave()
	r := reading{running, s, who, e, literal.Schema(), newOutput(sink, running.allocator, literal.Schema(), e.Settings)}
	defer r.output.drop()
	if err := sink.Start(r.output.schema); err != nil {
		return err
	}
	if e.Follow != nil {
		return r.follow(ctx, *e.Follow, sink)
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

// openScan is a scan being read.
type openScan struct {
	scanSpec
	scan     pushdown.Scan
	snapshot *pushdown.Snapshot
}

func (r reading) run(ctx context.Context, t task) error {
	scans, lent := make([]openScan, 0, len(t.Scans)), snapshots{}
	defer lent.release()
	for _, spec := range t.Scans {
		scan, err := spec.rebuild(ctx, r.service.catalog, r.who)
		if err != nil {
			return err
		}
		scans = append(scans, openScan{spec, scan, lent.snapshotFor(spec, r.service.lifetime)})
	}
	if t.Direct != nil {
		expectReads(scans, map[int]int{0: 1})
		return r.readDirectly(ctx, r.input(scans[0], false), *t.Direct)
	}
	work := execution{reading: r, scans: scans, constants: t.Constants}
	defer work.release()
	sql, err := work.runSmallSides(ctx, t.Remainder, t.SmallSides)
	if err != nil {
		return err
	}
	for i := range scans {
		if err := work.listDeferred(ctx, i); err != nil {
			return err
		}
	}
	remainder := engine.Query{SQL: sql, Schema: r.columns}
	if !t.Recursive {
		remainder.Planned = func(runs map[int]int) { expectReads(scans, runs) }
	}
	return work.execute(ctx, remainder, func(batch arrow.RecordBatch) error {
		return r.output.write(batch.Columns(), batch.NumRows())
	})
}

func (r reading) input(open openScan, dictionaries bool) engine.Input {
	options := pushdown.ReadOptions{
		Allocator: r.allocator, Counters: open.counters, Dictionaries: dictionaries, SpillDir: r.service.spillDir,
		Snapshot: open.snapshot,
	}
	return engine.Input{
		Schema: open.scan.Schema(), Rows: open.Estimate.Rows, Parts: len(open.Splits),
		Open: func(ctx context.Context, part int) (pushdown.Reader, error) {
			reader, err := open.scan.Open(ctx, open.Splits[part], options)
			if err != nil {
				return nil, err
			}
			return countedReader{reader, open.counters}, nil
		},
	}
}

// execution is a task's use of the executor.
type execution struct {
	reading
	scans     []openScan
	constants []engine.Constant
	// held are the rows of small sides that have run. As inputs they follow the
	// scans.
	held []heldRows
}

func (e *execution) execute(ctx context.Context, query engine.Query, emit func(arrow.RecordBatch) error) error {
	executor, err := e.executor()
	if err != nil {
		return err
	}
	for _, open := range e.scans {
		query.Inputs = append(query.Inputs, e.input(open, true))
	}
	for _, rows := range e.held {
		query.Inputs = append(query.Inputs, rows.input())
	}
	query.TimeZone, query.Constants = e.endpoint.Settings.TimeZone, e.constants
	query.Allocator, query.OneOfMany = e.allocator, e.endpoint.Index > 0
	return e.nameLimit(executor.Run(ctx, query, emit), e.service.limits.Get())
}

func (e *execution) listDeferred(ctx context.Context, index int) (err error) {
	open := &e.scans[index]
	if open.Deferred {
		options := e.service.planOptions(e.endpoint.Settings)
		options.Counters, options.Snapshot, open.Deferred = open.counters, open.snapshot, false
		open.Splits, err = collectSplits(ctx, open.scan, options)
	}
	return err
}

func (e *execution) release() {
	for _, rows := range e.held {
		rows.release()
	}
}

// heldRows are batches in memory, which an executor may read many times.
type heldRows []arrow.RecordBatch

func (h heldRows) input() engine.Input {
	input := engine.Input{Schema: h[0].Schema(), Parts: 1, Open: func(context.Context, int) (pushdown.Reader, error) {
		for _, batch := range h {
			batch.Retain()
		}
		return pushdown.ReaderOf(slices.Clone(h)...), nil
	}}
	for _, batch := range h {
		input.Rows += batch.NumRows()
	}
	return input
}

func (h heldRows) release() {
	for _, batch := range h {
		batch.Release()
	}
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
