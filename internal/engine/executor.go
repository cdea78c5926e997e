package engine

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	duckdb "github.com/duckdb/duckdb-go-bindings"
)

// Query is SQL that the gateway printed, and all that it runs with.
type Query struct {
	SQL    string
	Inputs []Input
	// Schema is the result's, as the binder described it. If it is nil, the
	// result keeps its own types, or fails if Arrow has none that reads back
	// the same.
	Schema    *arrow.Schema
	TimeZone  string
	Constants []Constant
	Allocator memory.Allocator
	// OneOfMany marks an endpoint that a client may open and leave waiting, so
	// that it buffers little.
	OneOfMany bool
	// Planned, if set, learns before any input opens how many scans of each the
	// plan has. DuckDB drops some and copies others. Each opens a part at most
	// once, unless the query is recursive.
	Planned func(scans map[int]int)
}

// Executor is a DuckDB instance lent to one query, so that its memory limit is
// that query's. The query's endpoints may all run in it at once.
type Executor struct {
	instance  *instance
	threads   Threads
	allowance Allowance
	plans     sync.Map // of *plan, by connection id
	mu        sync.Mutex
	kept      []*plan // idle, the latest last
	harmed    atomic.Bool
}

// runningQuery is what a query's scans share.
type runningQuery struct {
	ctx    context.Context
	fail   context.CancelCauseFunc
	inputs []Input
	// planned is called at each sign that DuckDB has its final plan, which
	// preparing does not give it.
	planned func()
}

func newExecutor(spillDir string, allowance Allowance, threads Threads) (_ *Executor, err error) {
	e, count := &Executor{threads: threads, allowance: allowance}, runtime.GOMAXPROCS(0)
	if threads == OneThread {
		count = 1
	}
	defer func() {
		if err != nil {
			e.close()
		}
	}()
	if spillDir != "" { // DuckDB makes this folder when it needs it, and removes it
		spillDir = filepath.Join(spillDir, "executor-"+rand.Text())
	}
	if e.instance, err = openInstance(map[string]string{
		"threads":        strconv.Itoa(count),
		"memory_limit":   fmt.Sprint(allowance.Memory, "B"),
		"temp_directory": spillDir,
		// In DuckDB 2.0.0 it underrates the most rows that some joins can give, and then
		// drops a LIMIT or a sum's overflow check. Scans give it no statistics anyway.
		"disabled_optimizers": "statistics_propagation",
	}); err != nil {
		return nil, err
	}
	conn, err := e.instance.connect()
	if err != nil {
		return nil, err
	}
	defer conn.close()
	if err := registerScanFunction(conn, e); err != nil {
		return nil, err
	}
	if err := conn.exec(fmt.Sprintf("SET max_temp_directory_size = '%dB'", allowance.Spill)); err != nil { // as an option at opening it has no effect
		return nil, err
	}
	return e, conn.seal()
}

func (e *Executor) close() {
	for _, p := range e.kept {
		e.dropPlan(p)
	}
	if e.instance != nil {
		e.instance.close()
	}
}

// Run streams a query's result to emit, which borrows each batch. It returns
// nil only when the result is complete, and closes every reader first.
func (e *Executor) Run(ctx context.Context, query Query, emit func(arrow.RecordBatch) error) error {
	began, key := time.Now(), query.planKey()
	p, err := e.takePlan(key)
	if err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	p.running = &runningQuery{ctx, fail, query.Inputs, sync.OnceFunc(func() {
		if query.Planned != nil {
			query.Planned(p.scans.byInput())
		}
	})}
	err = p.conn.interruptible(ctx, func() error { return p.stream(query, emit) })
	fail(nil)
	if harmsInstance(err) {
		e.harmed.Store(true)
	}
	if err == nil && time.Since(began) < quickQuery {
		e.keepPlan(p)
	} else {
		e.dropPlan(p)
	}
	return WithoutSQL(err)
}

func (p *plan) stream(query Query, emit func(arrow.RecordBatch) error) error {
	if p.statement.Ptr == nil {
		if err := p.prepare(query); err != nil {
			return err
		}
	}
	var result duckdb.Result
	defer duckdb.DestroyResult(&result)
	if duckdb.ExecutePreparedStreaming(p.statement, &result) == duckdb.StateError {
		return classify(duckdb.ResultError(&result))
	}
	return eachChunk(&result, func(chunk duckdb.DataChunk, rows int) error {
		err := guarded(func() error {
			p.running.planned() // in case the plan has no scan
			batch := exportChunk(query.Allocator, p.schema, chunk, rows)
			defer batch.Release()
			return emit(batch)
		})
		if err != nil {
			p.running.fail(scanError{err}) // destroying the result waits for the scans
		}
		return err
	})
}
