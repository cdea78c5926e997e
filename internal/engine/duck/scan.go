package duck

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	duckdb "github.com/duckdb/duckdb-go-bindings"

	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// boundScan is one call of the scan function in a plan.
type boundScan struct {
	plan     *plan
	index    int
	filtered bool // see [engine.FilteredScan]
}

// liveScans counts the bound scans that DuckDB has not yet freed. While a
// statement runs, those are the ones in its plan.
type liveScans struct {
	mu     sync.Mutex
	counts map[int]int
}

func (l *liveScans) add(input, change int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.counts == nil {
		l.counts = map[int]int{}
	}
	l.counts[input] += change
}

func (l *liveScans) byInput() map[int]int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.counts)
}

// filterDivisor is what DuckDB takes any filter to divide the rows by.
const filterDivisor = 5

// input is that of the plan's current run.
func (s boundScan) input() engine.Input { return s.plan.running.query.Inputs[s.index] }

func (s boundScan) declare(info duckdb.BindInfo) {
	fields := s.input().Schema.Fields()
	if len(fields) == 0 { // DuckDB needs a column even to count rows
		fields = []arrow.Field{pushdown.Type{Kind: pushdown.Boolean}.Field("")}
	}
	for i, field := range fields {
		logical := logicalTypeOf(field)
		duckdb.BindAddResultColumn(info, fmt.Sprint("c", i), logical)
		duckdb.DestroyLogicalType(&logical)
	}
	rows := max(1, s.input().Rows)
	if s.filtered {
		logical := duckdb.CreateLogicalType(duckdb.TypeBoolean)
		defer duckdb.DestroyLogicalType(&logical)
		duckdb.BindAddResultColumn(info, engine.KeptColumn, logical)
		rows = min(rows, math.MaxInt64/filterDivisor) * filterDivisor
	}
	duckdb.BindSetCardinality(info, duckdb.IdxT(rows), false)
}

// scanPass hands out the parts for one pass over an input. A recursive query
// makes many passes.
type scanPass struct{ next atomic.Int64 }

// scanThread reads the parts that one DuckDB task takes.
type scanThread struct {
	running      *runningQuery
	input, parts int
	fields       []arrow.Field
	filtered     bool
	dictionaries []dictionary
	reader       pushdown.Reader
	batch        arrow.RecordBatch
	taken        int // rows of batch
}

func (s boundScan) newThread() *scanThread {
	fields := s.input().Schema.Fields()
	return &scanThread{running: s.plan.running, input: s.index, parts: s.input().Parts, fields: fields, filtered: s.filtered, dictionaries: make([]dictionary, len(fields))}
}

var allKept = bytes.Repeat([]byte{1}, vectorRows)

// produce fills one chunk. Leaving it empty tells DuckDB that the scan is over.
func (t *scanThread) produce(pass *scanPass, chunk duckdb.DataChunk) error {
	for t.batch == nil || t.taken == int(t.batch.NumRows()) {
		if more, err := t.advance(pass); !more {
			return err
		}
	}
	rows := min(vectorRows, int(t.batch.NumRows())-t.taken)
	for i, field := range t.fields {
		vector, data := duckdb.DataChunkGetVector(chunk, duckdb.IdxT(i)), t.batch.Column(i).Data()
		if data.DataType().ID() == arrow.DICTIONARY {
			t.dictionaries[i].fill(vector, field, data, t.taken, rows)
		} else {
			fill(vector, field, data, t.taken, rows)
		}
	}
	if len(t.fields) == 0 {
		clear(vectorData[bool](duckdb.DataChunkGetVector(chunk, 0), rows))
	}
	if t.filtered {
		copy(vectorData[byte](duckdb.DataChunkGetVector(chunk, duckdb.IdxT(max(1, len(t.fields)))), rows), allKept)
	}
	t.taken += rows
	duckdb.DataChunkSetSize(chunk, duckdb.IdxT(rows))
	return nil
}

// advance takes one step toward the next batch.
func (t *scanThread) advance(pass *scanPass) (more bool, err error) {
	t.dropBatch()
	if err := context.Cause(t.running.ctx); err != nil {
		return false, err
	}
	if t.reader == nil {
		part := int(pass.next.Add(1)) - 1
		if part >= t.parts {
			return false, nil
		}
		reader, err := t.running.inputs.Open(t.running.ctx, t.input, part)
		if err != nil {
			return false, err
		}
		t.reader = reader
	}
	batch, err := t.reader.Next()
	switch {
	case err == nil:
		t.batch = batch
	case errors.Is(err, io.EOF):
		err = t.closeReader()
	}
	return err == nil, err
}

func (t *scanThread) dropBatch() {
	if t.batch != nil {
		t.batch.Release()
	}
	t.batch, t.taken = nil, 0
}

func (t *scanThread) closeReader() error {
	reader := t.reader
	if reader == nil {
		return nil
	}
	t.reader = nil
	return reader.Close()
}

func (t *scanThread) close() error {
	t.dropBatch()
	for i := range t.dictionaries {
		t.dictionaries[i].release()
	}
	return t.closeReader()
}
