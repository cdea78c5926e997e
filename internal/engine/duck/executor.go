package duck

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow/memory"
	duckdb "github.com/duckdb/duckdb-go-bindings"

	"flightgate/internal/engine"
)

// executor is an instance, and the statements prepared in it.
type executor struct {
	instance  *instance
	home      *idle[*executor]
	allowance engine.Usage
	plans     sync.Map // of *plan, by connection id
	mu        sync.Mutex
	kept      []*plan // idle, the latest last
	harmed    atomic.Bool
}

// runningQuery is what a query's scans share.
type runningQuery struct {
	ctx    context.Context
	fail   context.CancelCauseFunc
	query  engine.Query
	inputs engine.Inputs
	// planned is called at each sign that DuckDB has its final plan, which
	// preparing does not give it.
	planned func()
}

func newExecutor(spillDir string, allowance engine.Usage, threads int, home *idle[*executor]) (_ *executor, err error) {
	e := &executor{home: home, allowance: allowance}
	defer func() {
		if err != nil {
			e.close()
		}
	}()
	if spillDir != "" { // DuckDB makes this folder when it needs it, and removes it
		spillDir = filepath.Join(spillDir, "executor-"+rand.Text())
	}
	if e.instance, err = openInstance(map[string]string{
		"threads":        strconv.Itoa(threads),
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

func (e *executor) close() {
	for _, p := range e.kept {
		e.dropPlan(p)
	}
	if e.instance != nil {
		e.instance.close()
	}
}

func (e *executor) Return() {
	if e.harmed.Load() {
		e.close()
	} else {
		e.home.put(e)
	}
}

func (e *executor) Run(ctx context.Context, query engine.Query, inputs engine.Inputs, output engine.Output, allocator memory.Allocator) error {
	began, key := time.Now(), planKey(query)
	p, err := e.takePlan(key)
	if err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	p.running = &runningQuery{ctx, fail, query, inputs, sync.OnceFunc(func() { inputs.Planned(p.scans.byInput()) })}
	err = p.conn.interruptible(ctx, func() error { return p.stream(output, allocator) })
	fail(nil)
	if harmsInstance(err) {
		e.harmed.Store(true)
	}
	if err == nil && time.Since(began) < quickQuery {
		e.keepPlan(p)
	} else {
		e.dropPlan(p)
	}
	return engine.WithoutSQL(err)
}

func (p *plan) stream(output engine.Output, allocator memory.Allocator) error {
	if p.statement.Ptr == nil {
		if err := p.prepare(p.running.query); err != nil {
			return err
		}
	}
	var result duckdb.Result
	defer duckdb.DestroyResult(&result)
	if duckdb.ExecutePreparedStreaming(p.statement, &result) == duckdb.StateError {
		return engine.Error(duckdb.ResultError(&result))
	}
	return eachChunk(&result, func(chunk duckdb.DataChunk, rows int) error {
		err := guarded(func() error {
			p.running.planned() // in case the plan has no scan
			batch := exportChunk(allocator, p.schema, chunk, rows)
			defer batch.Release()
			return output.Write(batch)
		})
		if err != nil {
			p.running.fail(scanError{err}) // destroying the result waits for the scans
		}
		return err
	})
}
