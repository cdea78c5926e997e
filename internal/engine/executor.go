package engine

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	duckdb "github.com/duckdb/duckdb-go-bindings"

	"flightgate/pushdown"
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
}

// Executor is a DuckDB instance lent to one query, so that its memory limit is
// that query's. The query's endpoints may all run in it at once.
type Executor struct {
	instance *instance
	spillDir string
	running  sync.Map // of *runningQuery, by connection id
	harmed   atomic.Bool
}

// runningQuery is what a query's scans share.
type runningQuery struct {
	ctx    context.Context
	fail   context.CancelCauseFunc
	inputs []Input
}

func newExecutor(options Options) (_ *Executor, err error) {
	e := &Executor{}
	defer func() {
		if err != nil {
			e.close()
		}
	}()
	if options.SpillDir != "" {
		e.spillDir = fmt.Sprintf("%s%cexecutor-%s", options.SpillDir, os.PathSeparator, randomName())
	}
	if e.instance, err = openInstance(map[string]string{
		"threads":        strconv.Itoa(runtime.GOMAXPROCS(0)),
		"memory_limit":   fmt.Sprint(options.MemoryLimit, "B"),
		"temp_directory": e.spillDir,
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
	return e, conn.seal()
}

// close also removes the spill folder, which DuckDB makes on first use.
func (e *Executor) close() {
	if e.instance != nil {
		e.instance.close()
	}
}

func (e *Executor) runningOn(client duckdb.ClientContext) *runningQuery {
	running, _ := e.running.Load(duckdb.ClientContextGetConnectionId(client))
	return running.(*runningQuery)
}

// Run streams a query's result to emit, which borrows each batch. It returns
// nil only when the result is complete, and closes every reader first.
func (e *Executor) Run(ctx context.Context, query Query, emit func(arrow.RecordBatch) error) error {
	conn, err := e.instance.connect()
	if err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer conn.close()
	defer fail(nil)

	var client duckdb.ClientContext
	duckdb.ConnectionGetClientContext(conn.conn, &client)
	id := duckdb.ClientContextGetConnectionId(client)
	duckdb.DestroyClientContext(&client)
	e.running.Store(id, &runningQuery{ctx, fail, query.Inputs})
	defer e.running.Delete(id)

	err = conn.interruptible(ctx, func() error { return conn.stream(query, fail, emit) })
	if harmsInstance(err) {
		e.harmed.Store(true)
	}
	return WithoutSQL(err)
}

func (c *connection) stream(query Query, stopScans func(error), emit func(arrow.RecordBatch) error) error {
	setup := constantMacros(query.Constants)
	if query.TimeZone != "" && query.TimeZone != defaultTimeZone {
		setup += "SET SESSION TimeZone = " + quoteText(query.TimeZone) + ";"
	}
	if query.OneOfMany {
		setup += "SET max_streaming_buffer_size = '1MiB';" // a tenth of the default
	}
	if setup != "" {
		if err := c.exec(setup); err != nil {
			return err
		}
	}
	statement, err := c.prepareAs(&query)
	if err != nil {
		return err
	}
	defer duckdb.DestroyPrepare(&statement)
	var result duckdb.Result
	defer duckdb.DestroyResult(&result)
	if duckdb.ExecutePreparedStreaming(statement, &result) == duckdb.StateError {
		return classify(duckdb.ResultError(&result))
	}
	return eachChunk(&result, func(chunk duckdb.DataChunk, rows int) error {
		err := guarded(func() error {
			batch := exportChunk(query.Allocator, query.Schema, chunk, rows)
			defer batch.Release()
			return emit(batch)
		})
		if err != nil {
			stopScans(scanError{err}) // destroying the result waits for them
		}
		return err
	})
}

// prepareAs prepares a query, casting its columns if they are not yet as wanted.
func (c *connection) prepareAs(query *Query) (duckdb.PreparedStatement, error) {
	statement, err := c.prepare(query.SQL)
	if err != nil {
		return statement, err
	}
	if query.Schema == nil {
		fields, direct := resultFields(statement)
		if !direct {
			duckdb.DestroyPrepare(&statement)
			return statement, pushdown.Errorf(pushdown.Unimplemented, "a column's type has no equal in Arrow")
		}
		query.Schema = arrow.NewSchema(fields, nil)
	}
	sql, wanted := query.SQL, query.Schema.Fields()
	if givesDirectly(statement, wanted) {
		return statement, nil
	}
	duckdb.DestroyPrepare(&statement)
	casts := make([]string, len(wanted))
	for i, field := range wanted {
		casts[i] = fmt.Sprintf("CAST(#%d AS %s)", i+1, pushdown.TypeName(field))
	}
	return c.prepare("SELECT " + strings.Join(casts, ", ") + " FROM (" + sql + "\n)")
}

func givesDirectly(statement duckdb.PreparedStatement, wanted []arrow.Field) bool {
	fields, direct := resultFields(statement)
	return direct && slices.EqualFunc(fields, wanted, func(a, b arrow.Field) bool { return pushdown.TypeName(a) == pushdown.TypeName(b) })
}
