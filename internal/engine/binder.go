package engine

import (
	"context"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	duckdb "github.com/duckdb/duckdb-go-bindings"

	"flightgate/pushdown"
)

// safeOptimizers move filters, columns and limits toward tables. The others
// reason from the shadows being empty, and would give wrong answers.
const safeOptimizers = `'expression_rewriter', 'filter_pullup', 'filter_pushdown', 'cte_filter_pusher',
	'cte_inlining', 'deliminator', 'unused_columns', 'limit_pushdown', 'top_n'`

// Binder understands SQL without running it.
type Binder struct {
	ctx      context.Context // the borrower's
	instance *instance
	memo     *memo
	// optimizing rewrites queries. describing has no optimizer, so that it
	// folds no constant, however large.
	optimizing, describing *connection
	serialize, deserialize duckdb.PreparedStatement
	harmed                 bool
	scopeState
}

func newBinder(memo *memo) (_ *Binder, err error) {
	b := &Binder{memo: memo, scopeState: newScopeState()}
	if b.instance, err = openInstance(map[string]string{"threads": "1", "temp_directory": "", "memory_limit": "512MiB"}); err != nil {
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
	if err := b.describing.exec("PRAGMA disable_optimizer; SET disabled_optimizers = " + quoteText(unsafe[0])); err != nil {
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

func (b *Binder) close() {
	duckdb.DestroyPrepare(&b.serialize)
	duckdb.DestroyPrepare(&b.deserialize)
	b.optimizing.close()
	b.describing.close()
	b.instance.close()
}

func (b *Binder) on(conn *connection, work func() error) error {
	err := conn.interruptible(b.ctx, work)
	b.harmed = b.harmed || harmsInstance(err)
	return err
}

func (b *Binder) call(name string, statement duckdb.PreparedStatement, arg string) (string, error) {
	return remember(b.ctx, b.memo, name+arg, func() (string, int, error) {
		var answer []string
		if err := b.on(b.describing, func() (err error) {
			answer, err = texts(statement, arg)
			return err
		}); err != nil {
			return "", 0, WithoutSQL(err)
		}
		return answer[0], len(answer[0]), nil
	})
}

// Parse returns DuckDB's JSON tree for sql, or its JSON account of the error.
func (b *Binder) Parse(sql string) (string, error) { return b.call("parse:", b.serialize, sql) }

// Print is the inverse of Parse. It cuts a string constant at a NUL.
func (b *Binder) Print(tree string) (string, error) { return b.call("print:", b.deserialize, tree) }

// SyntaxError returns the parser's complaint about sql, if it has one.
func (b *Binder) SyntaxError(sql string) error {
	var statements duckdb.ExtractedStatements
	defer duckdb.DestroyExtracted(&statements)
	if duckdb.ExtractStatements(b.describing.conn, sql, &statements) == 0 {
		if message := duckdb.ExtractStatementsError(statements); message != "" {
			return classify(message)
		}
	}
	return nil
}

// Shape is what binding tells of a query. Callers do not change it.
type Shape struct {
	// Columns is nil if a parameter's type could not be worked out.
	Columns []arrow.Field
	// Parameters are in the order of their positions, VARCHAR where unknown.
	Parameters []arrow.Field
}

// TypeOf returns the type of an expression over columns c0, c1 and so on.
func (b *Binder) TypeOf(expression string, columns []pushdown.Type) (pushdown.Type, error) {
	sql := "SELECT " + expression + " FROM (SELECT 1"
	for i, column := range columns {
		sql += ", CAST(NULL AS " + column.String() + ") AS c" + strconv.Itoa(i)
	}
	return remember(b.ctx, b.memo, "type:"+sql, func() (found pushdown.Type, size int, err error) {
		err = b.prepared(sql+")", func(statement duckdb.PreparedStatement) {
			if fields, direct := resultFields(statement); direct {
				found = pushdown.TypeOf(fields[0])
			}
		})
		return found, 0, err
	})
}

// Describe binds a SELECT in the current scope.
func (b *Binder) Describe(sql string) (Shape, error) {
	return remember(b.ctx, b.memo, "describe:"+b.scopeKey+sql, func() (shape Shape, size int, err error) {
		if err := b.enterScope(); err != nil {
			return shape, 0, err
		}
		err = b.prepared(sql, func(statement duckdb.PreparedStatement) {
			if duckdb.NParams(statement) == 0 || duckdb.PreparedStatementColumnType(statement, 0) != duckdb.TypeInvalid {
				shape.Columns, _ = resultFields(statement)
			}
			for i := range duckdb.NParams(statement) {
				shape.Parameters = append(shape.Parameters, parameterField(statement, i+1))
			}
		})
		const bytesPerField = 200
		return shape, bytesPerField * (len(shape.Columns) + len(shape.Parameters)), err
	})
}

func (b *Binder) prepared(sql string, use func(duckdb.PreparedStatement)) error {
	return b.on(b.describing, func() error {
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

// Regularize returns a SELECT as regular SQL: names resolved, casts explicit,
// constants and now() folded, and filters and columns moved down to each table.
// It fails for the few shapes that DuckDB cannot print. The answer is remembered
// only if the caller vouches that the query is timeless: it reads no clock.
func (b *Binder) Regularize(sql string, timeless bool) (string, error) {
	if !timeless {
		return b.regularize(sql)
	}
	return remember(b.ctx, b.memo, "regularize:"+b.scopeKey+sql, func() (string, int, error) {
		regular, err := b.regularize(sql)
		return regular, len(regular), err
	})
}

func (b *Binder) regularize(sql string) (string, error) {
	if err := b.enterScope(); err != nil {
		return "", err
	}
	var printed []string
	if err := b.on(b.optimizing, func() (err error) {
		printed, err = b.optimizing.queryTexts("EXPLAIN (SQL) " + sql)
		return err
	}); err != nil {
		return "", err
	}
	return printed[0], nil
}

// TimeZone returns DuckDB's spelling of a zone's name.
func (b *Binder) TimeZone(name string) (string, error) {
	b.SetScope(Scope{TimeZone: name})
	if err := b.enterScope(); err != nil {
		return "", err
	}
	names, err := b.describing.queryTexts("SELECT current_setting('TimeZone')")
	if err != nil {
		return "", err
	}
	return names[0], nil
}
