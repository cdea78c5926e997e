package duck

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"flightgate/internal/engine"
	"flightgate/pushdown"
)

const defaultTimeZone = "UTC"

// sealedOptions keep any SQL from reaching beyond its instance.
var sealedOptions = map[string]string{
	"autoinstall_known_extensions": "false",
	"autoload_known_extensions":    "false",
	"allow_community_extensions":   "false",
}

// instance is one in-memory DuckDB database.
type instance struct{ db duckdb.Database }

// openInstance starts no thread: see [instance.lendThreads].
func openInstance(threads int, options map[string]string) (*instance, error) {
	var config duckdb.Config
	duckdb.CreateConfig(&config)
	defer duckdb.DestroyConfig(&config)
	options = maps.Clone(options)
	maps.Copy(options, sealedOptions)
	options["threads"], options["external_threads"] = strconv.Itoa(threads), strconv.Itoa(threads)
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(options))) { // threads bounds external_threads
		if duckdb.SetConfig(config, name, options[name]) == duckdb.StateError {
			return nil, pushdown.Errorf(pushdown.Internal, "DuckDB refuses the option %s = %s", name, options[name])
		}
	}
	opened, message := &instance{}, ""
	if duckdb.OpenExt("", &opened.db, config, &message) == duckdb.StateError {
		return nil, pushdown.Errorf(pushdown.Internal, "cannot start DuckDB: %s", message)
	}
	return opened, nil
}

func (i *instance) close() { duckdb.Close(&i.db) }

func (i *instance) connect() (*connection, error) {
	opened := &connection{}
	if duckdb.Connect(i.db, &opened.conn) == duckdb.StateError {
		return nil, pushdown.Errorf(pushdown.Internal, "cannot connect to the embedded DuckDB")
	}
	return opened, nil
}

// connection is used by one goroutine at a time.
type connection struct{ conn duckdb.Connection }

func (c *connection) close() { duckdb.Disconnect(&c.conn) }

// seal turns off external access and locks every setting but the few that the
// gateway sets for each query.
func (c *connection) seal() error {
	return c.exec("SET GLOBAL TimeZone = " + pushdown.QuoteText(defaultTimeZone) + `;
		SET enable_external_access = false;
		SET allowed_configs = ['TimeZone', 'max_streaming_buffer_size', 'memory_limit', 'max_memory', 'enable_profiling'];
		SET lock_configuration = true`)
}

// exec runs the gateway's own statements.
func (c *connection) exec(sql string) error {
	var result duckdb.Result
	defer duckdb.DestroyResult(&result)
	if duckdb.Query(c.conn, sql, &result) == duckdb.StateError {
		return engine.Error(duckdb.ResultError(&result))
	}
	return nil
}

// prepare binds one statement. The caller destroys it.
func (c *connection) prepare(sql string) (duckdb.PreparedStatement, error) {
	var statement duckdb.PreparedStatement
	if strings.ContainsRune(sql, 0) { // C would see only the text before it
		return statement, pushdown.Errorf(pushdown.InvalidArgument, "SQL and names cannot hold a NUL byte; use chr(0)")
	}
	if duckdb.Prepare(c.conn, sql, &statement) == duckdb.StateError {
		defer duckdb.DestroyPrepare(&statement)
		return duckdb.PreparedStatement{}, engine.Error(duckdb.PrepareError(statement))
	}
	return statement, nil
}

// texts runs a prepared statement whose columns are all VARCHAR, and returns
// the last column.
func texts(statement duckdb.PreparedStatement, args ...string) ([]string, error) {
	for i, arg := range args {
		if duckdb.BindVarcharLength(statement, duckdb.IdxT(i+1), arg, duckdb.IdxT(len(arg))) == duckdb.StateError {
			return nil, pushdown.Errorf(pushdown.InvalidArgument, "the SQL is not valid UTF-8")
		}
	}
	var result duckdb.Result
	defer duckdb.DestroyResult(&result)
	if duckdb.ExecutePrepared(statement, &result) == duckdb.StateError {
		return nil, engine.Error(duckdb.ResultError(&result))
	}
	return lastColumn(&result)
}

// queryTexts is texts for a statement that runs once.
func (c *connection) queryTexts(sql string) ([]string, error) {
	var result duckdb.Result
	defer duckdb.DestroyResult(&result)
	if duckdb.Query(c.conn, sql, &result) == duckdb.StateError {
		return nil, engine.Error(duckdb.ResultError(&result))
	}
	return lastColumn(&result)
}

func lastColumn(result *duckdb.Result) ([]string, error) {
	var values []string
	last := duckdb.ColumnCount(result) - 1
	err := eachChunk(result, func(chunk duckdb.DataChunk, rows int) error {
		vector := duckdb.DataChunkGetVector(chunk, last)
		valid, cells := validityOf(vector, rows), vectorData[stringCell](vector, rows)
		for row := range rows {
			if valid.has(row) {
				values = append(values, string(cells[row].bytes()))
			}
		}
		return nil
	})
	return values, err
}

// eachChunk returns nil only if the result ended without an error.
func eachChunk(result *duckdb.Result, use func(chunk duckdb.DataChunk, rows int) error) error {
	for {
		chunk := duckdb.FetchChunk(*result)
		if chunk.Ptr == nil {
			if message := duckdb.ResultError(result); message != "" {
				return engine.Error(message)
			}
			return nil
		}
		if err := func() error {
			defer duckdb.DestroyDataChunk(&chunk)
			return use(chunk, int(duckdb.DataChunkGetSize(chunk)))
		}(); err != nil {
			return err
		}
	}
}

// interruptEvery repeats an interrupt, because DuckDB forgets one that comes
// just before a statement starts.
const interruptEvery = 20 * time.Millisecond

// interruptible runs work, interrupting the connection once ctx ends.
func (c *connection) interruptible(ctx context.Context, work func() error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	finished, stopped := make(chan struct{}), make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(stopped)
		for {
			duckdb.Interrupt(c.conn)
			select {
			case <-finished:
				return
			case <-time.After(interruptEvery):
			}
		}
	})
	defer func() {
		close(finished)
		if !stop() {
			<-stopped
		}
	}()
	err := work()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
