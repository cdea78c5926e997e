package remote

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/pushdown"
)

type table struct {
	listed
	source  *source
	dialect dialect
	from    string // its name in the upstream's SQL
	schema  *arrow.Schema
	// altered names the columns whose values mean something else upstream, so
	// that no work on them can be pushed.
	altered map[string]bool
	recast  map[string]recast
	// tree is set if the table is the result of one.
	tree pushdown.Tree
}

func (t *table) Name() pushdown.TableName { return t.name }

func (t *table) Schema() *arrow.Schema { return t.schema }

func (t *table) Refresh(context.Context) error {
	t.source.forget()
	return nil
}

func (s *source) describe(ctx context.Context, d dialect, entry listed) (*table, error) {
	t := &table{listed: entry, source: s, dialect: d, altered: map[string]bool{}, recast: map[string]recast{}}
	t.from = d.qualify(entry.catalog, entry.schema, entry.name.Table)
	given, err := t.upstreamSchema(ctx)
	if folded := pushdown.FoldName(entry.name.Table); err != nil && d.foldsTables && folded != entry.name.Table {
		t.from = d.qualify(entry.catalog, entry.schema, folded)
		given, err = t.upstreamSchema(ctx)
	}
	if err != nil {
		return nil, err
	}
	return t, t.setColumns(ctx, given.Fields())
}

// upstreamSchema tries each way to learn the columns without running a query,
// since few servers have them all.
func (t *table) upstreamSchema(ctx context.Context) (*arrow.Schema, error) {
	ctx = t.dialect.withSettings(ctx, "")
	for _, ask := range []func(context.Context) (*arrow.Schema, error){t.querySchema, t.preparedSchema, t.listedSchema} {
		schema, err := ask(ctx)
		if err != nil && (pushdown.CodeOf(err) != pushdown.Unimplemented || t.dialect.isGateway) {
			return nil, err
		}
		if err == nil && schema != nil && schema.NumFields() > 0 {
			return schema, nil
		}
	}
	return nil, t.source.errorf(pushdown.Unimplemented, "the upstream does not tell the columns of table %s", t.name.Table)
}

func (t *table) querySchema(ctx context.Context) (schema *arrow.Schema, err error) {
	err = t.source.call(ctx, func(ctx context.Context, client *flightsql.Client) error {
		result, err := client.GetExecuteSchema(ctx, "SELECT * FROM "+t.from)
		if err == nil {
			schema, err = decodeSchema(result.GetSchema())
		}
		return err
	})
	return schema, err
}

func (t *table) preparedSchema(ctx context.Context) (schema *arrow.Schema, err error) {
	err = t.source.call(ctx, func(ctx context.Context, client *flightsql.Client) error {
		statement, err := client.Prepare(ctx, "SELECT * FROM "+t.from)
		if err == nil {
			schema = statement.DatasetSchema()
			_ = statement.Close(ctx) // the schema is good whatever becomes of the handle
		}
		return err
	})
	return schema, err
}

func (t *table) listedSchema(ctx context.Context) (schema *arrow.Schema, err error) {
	var encoded []byte
	filter := &flightsql.GetTablesOpts{TableNameFilterPattern: &t.name.Table, IncludeSchema: true}
	if err := t.source.eachRow(ctx, getTables(filter), func(columns []arrow.Array, row int) {
		at := place{textAt(columns[0], row), textAt(columns[1], row)}
		if schemas, ok := columns[len(columns)-1].(*array.Binary); ok && at == t.place && textAt(columns[2], row) == t.name.Table {
			encoded = []byte(schemas.ValueString(row))
		}
	}); err != nil {
		return nil, err
	}
	schema, err = decodeSchema(encoded)
	return schema, t.source.failure(ctx, err)
}

// decodeSchema gives no fields for a schema that was left out.
func decodeSchema(encoded []byte) (*arrow.Schema, error) {
	if len(encoded) == 0 {
		return arrow.NewSchema(nil, nil), nil
	}
	return flight.DeserializeSchema(encoded, memory.DefaultAllocator)
}

// changed is the error for a result that is not what the table promised.
func (t *table) changed(format string, args ...any) error {
	t.source.forget()
	return t.source.errorf(pushdown.FailedPrecondition, "table %s has changed upstream: %s; run the query again",
		t.name.Table, fmt.Sprintf(format, args...))
}

// short is the error for a result that ended well, but too soon.
func (t *table) short(rows, promised int64) error {
	return t.source.errorf(pushdown.DataLoss, "table %s: the upstream sent %d of the %d rows that were due; run the query again",
		t.name.Table, rows, promised)
}

// misfit is the error for a value that its column's type cannot hold.
func (t *table) misfit(column arrow.Field, err error) error {
	return t.source.errorf(pushdown.CodeOf(err), "table %s, column %q: %v; declare another type for it with the option types", t.name.Table, column.Name, err)
}
