package duck

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow/memory"
	duckdb "github.com/duckdb/duckdb-go-bindings"

	"flightgate/internal/engine"
)

// Executor is an instance, and the statements prepared in it. It does the work of an
// [engine.Executor], and lasts as long as its process. It is done with each batch of an
// input before it asks for the next.
type Executor struct {
	instance *instance
	plans    sync.Map // of *plan, by connection id
	mu       sync.Mutex
	kept     []*plan // idle, the latest last
	// profiledScans counts the inputs that have a function of their own.
	profiledScans int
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

// NewExecutor spills to a folder that DuckDB makes when it needs it, if one is named.
func NewExecutor(spillDir string, allowance engine.Usage, threads int) (e *Executor, err error) {
	e = &Executor{}
	if e.instance, err = openInstance(threads, map[string]string{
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
	if err := registerScanFunction(conn, e, engine.ScanFunction); err != nil {
		return nil, err
	}
	if err := conn.exec(fmt.Sprintf("SET max_temp_directory_size = '%dB'", allowance.Spill)); err != nil { // as an option at opening it has no effect
		return nil, err
	}
	e.instance.lendThreads(threads - 1) // the last is the caller's
	return e, conn.seal()
}

func (e *Executor) Run(ctx context.Context, query engine.Query, inputs engine.Inputs, output engine.Output, allocator memory.Allocator) error {
	began, key := time.Now(), planKey(query)
	p, err := e.takePlan(key)
	if err != nil {
		return err
	}
	if query.Profile != nil {
		if query.SQL, err = e.profiled(p, query); err != nil {
			e.dropPlan(p)
			return err
		}
	}
	ctx, fail := context.WithCancelCause(ctx)
	p.running = &runningQuery{ctx, fail, query, inputs, sync.OnceFunc(func() { inputs.Planned(p.scans.byInput()) })}
	err = p.conn.interruptible(ctx, func() error { return p.stream(output, allocator) })
	fail(nil)
	if err == nil && query.Profile != nil {
		*query.Profile = p.conn.profile()
	}
	if err == nil && query.Profile == nil && time.Since(began) < quickQuery {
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
	if err := p.start(&result); err != nil {
		return err
	}
	return eachChunk(&result, func(chunk duckdb.DataChunk, rows int) error {
		err := guarded(func() error {
			p.running.planned() // in case the plan has no scan
			return exportRows(allocator, p.schema, chunk, rowSet{size: rows}, output)
		})
		if err != nil {
			p.running.fail(err) // destroying the result waits for the scans
		}
		return err
	})
}

// start runs the statement until it has rows to fetch. DuckDB spins while other threads have
// its tasks, which took a fifth of the CPU of a selective filter over several endpoints. So
// one of many sleeps, for a small share of its wait so far.
func (p *plan) start(result *duckdb.Result) error {
	const spinFor, waitShare, longestSleep = time.Millisecond, 16, time.Millisecond
	if !p.running.query.OneOfMany {
		if duckdb.ExecutePreparedStreaming(p.statement, result) == duckdb.StateError {
			return engine.Error(duckdb.ResultError(result))
		}
		return nil
	}
	var pending duckdb.PendingResult
	defer duckdb.DestroyPending(&pending)
	if duckdb.PendingPreparedStreaming(p.statement, &pending) == duckdb.StateError {
		return engine.Error(duckdb.PendingError(pending))
	}
	for busy := time.Now(); ; {
		switch duckdb.PendingExecuteTask(pending) {
		case duckdb.PendingStateError:
			return engine.Error(duckdb.PendingError(pending))
		case duckdb.PendingStateResultReady:
			if duckdb.ExecutePending(pending, result) == duckdb.StateError {
				return engine.Error(duckdb.ResultError(result))
			}
			return nil
		case duckdb.PendingStateNoTasksAvailable:
			if idle := time.Since(busy); idle > spinFor {
				time.Sleep(min(idle/waitShare, longestSleep))
			}
		default:
			busy = time.Now()
		}
	}
}
