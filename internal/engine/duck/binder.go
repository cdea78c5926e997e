package duck

import (
	"context"
	"strconv"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	duckdb "github.com/duckdb/duckdb-go-bindings"

	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// safeOptimizers move filters, columns and limits toward tables. The others
// reason from the shadows being empty, and would give wrong answers.
const safeOptimizers = `'expression_rewriter', 'filter_pullup', 'filter_pushdown', 'cte_filter_pusher',
	'cte_inlining', 'deliminator', 'unused_columns', 'limit_pushdown', 'top_n'`

// binder is an instance that holds only shadows. One call uses it at a time.
type binder struct {
	instance *instance
	// optimizing rewrites queries. describing has no optimizer, so that it
	// folds no constant, however large.
	optimizing, describing *connection
	serialize, deserialize duckdb.PreparedStatement
	harmed                 bool
	catalog
}

func newBinder() (_ *binder, err error) {
	b := &binder{catalog: catalog{shadows: map[string]string{}, schemas: map[string]bool{}}}
	if b.instance, err = openInstance(1, map[string]string{"temp_directory": "", "memory_limit": "512MiB"}); err != nil {
		return nil, err
	}
	b.optimizing, b.describing = &connection{}, &connection{}
	defer func() {
		if err != nil {
			b.close()
		}
	}()
	for _, conn := range []*connection{b.optimizing, b.describing} {
		opened, err := b.instance.connect()
		if err != nil {
			return nil, err
		}
		*conn = *opened
	}
	unsafe, err := b.optimizing.queryTexts("SELECT string_agg(name, ',') FROM duckdb_optimizers() WHERE name NOT IN (" + safeOptimizers + ")")
	if err != nil {
		return nil, err
	}
	if err := b.describing.exec("PRAGMA disable_optimizer; SET disabled_optimizers = " + pushdown.QuoteText(unsafe[0])); err != nil {
		return nil, err
	}
	if err := b.optimizing.seal(); err != nil {
		return nil, err
	}
	if b.serialize, err = b.describing.prepare("SELECT CAST(json_serialize_sql(CAST(? AS VARCHAR)) AS VARCHAR)"); err != nil {
		return nil, err
	}
	b.deserialize, err = b.describing.prepare("SELECT json_deserialize_sql(CAST(CAST(? AS VARCHAR) AS JSON))")
	return b, err
}

func (b *binder) close() {
	duckdb.DestroyPrepare(&b.serialize)
	duckdb.DestroyPrepare(&b.deserialize)
	b.optimizing.close()
	b.describing.close()
	b.instance.close()
}

// Binder implements [engine.Binder] for one call at a time. Its zero value is ready.
type Binder struct {
	mu      sync.Mutex
	current *binder
}

func withBinder[T any](u *Binder, use func(*binder) (T, error)) (answer T, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.current == nil {
		fresh, err := newBinder()
		if err != nil {
			return answer, err
		}
		u.current = fresh
	}
	answer, err = use(u.current)
	if u.current.harmed || len(u.current.shadows) > maxShadows {
		u.current.close()
		u.current = nil
	}
	return answer, err
}

// firstText returns the first value that a query on conn gives.
func firstText(ctx context.Context, conn *connection, query func() ([]string, error)) (first string, err error) {
	err = conn.interruptible(ctx, func() error {
		values, err := query()
		if err == nil {
			first = values[0]
		}
		return err
	})
	return first, err
}

func (u *Binder) Parse(ctx context.Context, sql string) (string, error) {
	tree, err := withBinder(u, func(b *binder) (string, error) {
		return firstText(ctx, b.describing, func() ([]string, error) { return texts(b.serialize, sql) })
	})
	return tree, engine.WithoutSQL(err)
}

func (u *Binder) Print(ctx context.Context, tree string) (string, error) {
	sql, err := withBinder(u, func(b *binder) (string, error) {
		return firstText(ctx, b.describing, func() ([]string, error) { return texts(b.deserialize, tree) })
	})
	return sql, engine.WithoutSQL(err)
}

func (u *Binder) SyntaxError(_ context.Context, sql string) error {
	message, err := withBinder(u, func(b *binder) (string, error) {
		var statements duckdb.ExtractedStatements
		defer duckdb.DestroyExtracted(&statements)
		if duckdb.ExtractStatements(b.describing.conn, sql, &statements) > 0 {
			return "", nil
		}
		return duckdb.ExtractStatementsError(statements), nil
	})
	if message != "" {
		return engine.Error(message)
	}
	return err
}

func (u *Binder) Regularize(ctx context.Context, scope engine.Scope, sql string) (string, error) {
	return u.ask(ctx, scope, "EXPLAIN (SQL) "+sql)
}

func (u *Binder) TimeZone(ctx context.Context, name string) (string, error) {
	return u.ask(ctx, engine.Scope{TimeZone: name}, "SELECT current_setting('TimeZone')")
}

func (u *Binder) ask(ctx context.Context, scope engine.Scope, sql string) (string, error) {
	return withBinder(u, func(b *binder) (string, error) {
		if err := b.enter(scope); err != nil {
			return "", err
		}
		return firstText(ctx, b.optimizing, func() ([]string, error) { return b.optimizing.queryTexts(sql) })
	})
}

func (u *Binder) TypeOf(ctx context.Context, expression string, columns []pushdown.Type) (pushdown.Type, error) {
	sql := "SELECT " + expression + " FROM (SELECT 1"
	for i, column := range columns {
		sql += ", CAST(NULL AS " + column.String() + ") AS c" + strconv.Itoa(i)
	}
	return withBinder(u, func(b *binder) (found pushdown.Type, err error) {
		err = b.prepared(ctx, sql+")", func(statement duckdb.PreparedStatement) {
			if fields, direct := resultFields(statement); direct {
				found = pushdown.TypeOf(fields[0])
			}
		})
		return found, err
	})
}

func (u *Binder) Describe(ctx context.Context, scope engine.Scope, sql string) (engine.Shape, error) {
	return withBinder(u, func(b *binder) (shape engine.Shape, err error) {
		if err := b.enter(scope); err != nil {
			return shape, err
		}
		err = b.prepared(ctx, sql, func(statement duckdb.PreparedStatement) {
			if duckdb.NParams(statement) == 0 || duckdb.PreparedStatementColumnType(statement, 0) != duckdb.TypeInvalid {
				shape.Columns, _ = resultFields(statement)
			}
			for i := range duckdb.NParams(statement) {
				shape.Parameters = append(shape.Parameters, parameterField(statement, i+1))
			}
		})
		return shape, err
	})
}

func (b *binder) prepared(ctx context.Context, sql string, use func(duckdb.PreparedStatement)) error {
	return b.describing.interruptible(ctx, func() error {
		statement, err := b.describing.prepare(sql)
		if err == nil {
			defer duckdb.DestroyPrepare(&statement)
			use(statement)
		}
		return err
	})
}

func parameterField(statement duckdb.PreparedStatement, position duckdb.IdxT) arrow.Field {
	name := duckdb.ParameterName(statement, position)
	logical := duckdb.ParamLogicalType(statement, position)
	if logical.Ptr == nil {
		return pushdown.Type{Kind: pushdown.Varchar}.Field(name)
	}
	field, _ := fieldOf(name, logical)
	return field
}
