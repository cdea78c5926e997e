package engine

import (
	"cmp"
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
	visitor  visitor
}

// keptScratchBytes is the most that an idle parser's file holds.
const keptScratchBytes = 8 << 20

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
	if err := registerVisitFunction(p.conn, &p.visitor); err != nil {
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

// Parse reads data with one of DuckDB's table functions, and lends visit some
// columns as text, piece by piece and in order. The call is the gateway's own
// SQL, made from a quoted path at which DuckDB finds data and nothing else.
//
// Only a few calls run at once, so visit must not wait for anything.
func Parse(ctx context.Context, data []byte, columns string, call func(path string) string, visit func([]Texts, int) error) error {
	return withParser(ctx, func(p *parser) error {
		if len(data) > keptScratchBytes {
			defer func() { _ = p.load(nil) }() // the next use reports a failure
		}
		if err := p.load(data); err != nil {
			return err
		}
		p.visitor.visit = visit
		defer func() { p.visitor = visitor{} }()
		err := p.conn.exec("SELECT count(" + visitFunction + "(" + columns + ")) FROM " + call(p.path))
		return cmp.Or(p.visitor.failure, err)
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
