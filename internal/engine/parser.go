package engine

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"

	"github.com/apache/arrow-go/v18/arrow"
	duckdb "github.com/duckdb/duckdb-go-bindings"

	"flightgate/pushdown"
)

// parser is an instance that runs on its caller's thread, and may read one
// file: a nameless one of its own, into which the caller's bytes are copied.
type parser struct {
	instance *instance
	conn     *connection
	scratch  *os.File
	path     string // as SQL
}

// keptScratchBytes is the most that an idle parser's file holds.
const keptScratchBytes = 4 << 20

// Parsers belong to the process, since they hold nothing of a source or query.
var (
	parserSlots = make(chan struct{}, runtime.GOMAXPROCS(0)+1)
	idleParsers = idle[*parser]{most: cap(parserSlots)}
)

func newParser() (_ *parser, err error) {
	p := &parser{}
	defer func() {
		if err != nil {
			p.close()
		}
	}()
	if p.scratch, err = namelessFile(); err != nil {
		return nil, pushdown.Errorf(pushdown.ResourceExhausted, "cannot make a temporary file for parsing text: %w", err)
	}
	p.path = quoteText(fmt.Sprint(descriptorFolder, p.scratch.Fd()))
	if p.instance, err = openInstance(map[string]string{
		"threads": "1", "temp_directory": "",
		"enable_external_file_cache": "false", // the one path holds other bytes each time
	}); err != nil {
		return nil, err
	}
	if p.conn, err = p.instance.connect(); err != nil {
		return nil, err
	}
	if err := p.conn.exec("SET allowed_paths = [" + p.path + "]"); err != nil {
		return nil, err
	}
	return p, p.conn.seal()
}

func (p *parser) close() {
	if p.conn != nil {
		p.conn.close()
	}
	if p.instance != nil {
		p.instance.close()
	}
	_ = p.scratch.Close() // nothing in it is wanted
}

func withParser(ctx context.Context, use func(*parser) error) (err error) {
	select {
	case parserSlots <- struct{}{}:
		defer func() { <-parserSlots }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	p, ok := idleParsers.take()
	if !ok {
		if p, err = newParser(); err != nil {
			return err
		}
	}
	err = p.conn.interruptible(ctx, func() error { return guarded(func() error { return use(p) }) })
	if harmsInstance(err) {
		p.close()
	} else {
		idleParsers.put(p)
	}
	return WithoutSQL(err)
}

func (p *parser) load(data []byte) error {
	_, err := p.scratch.WriteAt(data, 0)
	if err == nil {
		err = p.scratch.Truncate(int64(len(data)))
	}
	if err == nil {
		_, err = p.scratch.Seek(0, io.SeekStart) // some systems share the offset with DuckDB's handle
	}
	if err != nil {
		return pushdown.Errorf(pushdown.ResourceExhausted, "cannot fill a temporary file for parsing text: %w", err)
	}
	return nil
}

// Texts is a column of strings in DuckDB's memory.
type Texts struct {
	valid validity
	cells []stringCell
}

// At returns a value, which is empty for NULL.
func (t *Texts) At(row int) []byte {
	if !t.valid.has(row) {
		return nil
	}
	return t.cells[row].bytes()
}

// Parse runs the gateway's own query over data, and lends visit the result
// piece by piece, in order. The query is made from a path, quoted as SQL, at
// which DuckDB finds data and nothing else. Its columns are all VARCHAR.
//
// Only a few calls run at once, so visit must not wait for anything.
func Parse(ctx context.Context, data []byte, query func(path string) string, visit func(columns []Texts, rows int) error) error {
	return withParser(ctx, func(p *parser) error {
		if len(data) > keptScratchBytes {
			defer func() { _ = p.load(nil) }() // the next use reports a failure
		}
		if err := p.load(data); err != nil {
			return err
		}
		statement, err := p.conn.prepare(query(p.path))
		if err != nil {
			return err
		}
		defer duckdb.DestroyPrepare(&statement)
		return visitTexts(statement, visit)
	})
}

func visitTexts(statement duckdb.PreparedStatement, visit func([]Texts, int) error) error {
	var result duckdb.Result
	defer duckdb.DestroyResult(&result)
	if duckdb.ExecutePreparedStreaming(statement, &result) == duckdb.StateError {
		return classify(duckdb.ResultError(&result))
	}
	columns := make([]Texts, duckdb.ColumnCount(&result))
	for i := range columns {
		if duckdb.ColumnType(&result, duckdb.IdxT(i)) != duckdb.TypeVarchar {
			return pushdown.Errorf(pushdown.Internal, "parsed column %d is not text", i+1)
		}
	}
	return eachChunk(&result, func(chunk duckdb.DataChunk, rows int) error {
		for i := range columns {
			vector := duckdb.DataChunkGetVector(chunk, duckdb.IdxT(i))
			columns[i] = Texts{validityOf(vector, rows), vectorData[stringCell](vector, rows)}
		}
		return visit(columns, rows)
	})
}

// StructMembers binds a list of names and types, which the caller has checked
// to hold nothing else. It runs nothing.
func StructMembers(ctx context.Context, members string) (fields []arrow.Field, err error) {
	err = withParser(ctx, func(p *parser) error {
		statement, err := p.conn.prepare("SELECT CAST(NULL AS STRUCT(" + members + "))")
		if err != nil {
			return err
		}
		defer duckdb.DestroyPrepare(&statement)
		result, direct := resultFields(statement)
		row, ok := result[0].Type.(*arrow.StructType)
		if !ok || !direct {
			return pushdown.Errorf(pushdown.InvalidArgument, "a type has no equal in Arrow; declare it as VARCHAR and cast in the query")
		}
		fields = row.Fields()
		return nil
	})
	return fields, err
}
