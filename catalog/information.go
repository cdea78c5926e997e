package catalog

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightgate/internal/auth"
	"flightgate/pushdown"
)

const informationSchema = "information_schema"

// informationColumns are the views of information_schema, with the columns
// that DuckDB's have and tools ask for.
var informationColumns = map[string][]string{
	"schemata": {"catalog_name", "schema_name", "schema_owner"},
	"tables":   {"table_catalog", "table_schema", "table_name", "table_type"},
	"columns": {
		"table_catalog", "table_schema", "table_name", "column_name", "ordinal_position", "column_default",
		"is_nullable", "data_type", "character_maximum_length", "numeric_precision", "numeric_scale",
	},
}

var integerColumns = []string{"ordinal_position", "character_maximum_length", "numeric_precision", "numeric_scale"}

var (
	textType    = pushdown.Type{Kind: pushdown.Varchar}
	integerType = pushdown.Type{Kind: pushdown.Integer}
)

// informationView is a view of information_schema: a table that is its own
// scan, and lists what its principal can see when it is read.
type informationView struct {
	catalog *Catalog
	who     auth.Principal
	name    string
	// filters spare it from asking sources and tables that they rule out.
	filters []pushdown.Expr
}

func (c *Catalog) informationView(who auth.Principal, name pushdown.TableName) (pushdown.Table, bool) {
	view := informationView{catalog: c, who: who, name: pushdown.FoldName(name.Table)}
	return view, pushdown.SameName(name.Schema, informationSchema) && informationColumns[view.name] != nil
}

func (v informationView) Name() pushdown.TableName {
	return pushdown.TableName{Schema: informationSchema, Table: v.name}
}

func (v informationView) Scan() pushdown.Scan { return v }

func (v informationView) Schema() *arrow.Schema {
	var fields []arrow.Field
	for _, name := range informationColumns[v.name] {
		if slices.Contains(integerColumns, name) {
			fields = append(fields, integerType.Field(name))
		} else {
			fields = append(fields, textType.Field(name))
		}
	}
	return arrow.NewSchema(fields, nil)
}

func (v informationView) WithFilters(filters []pushdown.Expr) (pushdown.Scan, []pushdown.Fit) {
	v.filters = slices.Concat(v.filters, filters)
	return v, slices.Repeat([]pushdown.Fit{pushdown.Superset}, len(filters))
}

func (informationView) Splits(context.Context, pushdown.PlanOptions) iter.Seq2[pushdown.Split, error] {
	return pushdown.OneSplit
}

func (v informationView) Open(ctx context.Context, _ pushdown.Split, options pushdown.ReadOptions) (pushdown.Reader, error) {
	builder := array.NewRecordBuilder(options.Allocator, v.Schema())
	defer builder.Release()
	add := func(row ...pushdown.Value) {
		for i, value := range row {
			value.AppendTo(builder.Field(i))
		}
	}
	for _, catalog := range v.catalog.Names(v.who) {
		if !v.mayList(catalog) {
			continue
		}
		if err := v.list(ctx, catalog, add); err != nil {
			return nil, err
		}
	}
	return pushdown.ReaderOf(builder.NewRecordBatch()), nil
}

// mayList reports whether the filters allow rows that start with these names.
func (v informationView) mayList(names ...string) bool {
	return pushdown.Predicate(pushdown.And, v.filters...).MayMatch(func(path pushdown.Path) pushdown.Bounds {
		if at := slices.Index(informationColumns[v.name], path[0]); at < len(names) {
			return pushdown.BoundsOf(text(names[at]))
		}
		return pushdown.Bounds{}
	})
}

func (v informationView) list(ctx context.Context, catalog string, add func(...pushdown.Value)) error {
	if v.name == "schemata" {
		schemas, err := v.catalog.Schemas(ctx, v.who, catalog)
		for _, schema := range schemas {
			add(text(catalog), text(schema), pushdown.NullValue(textType))
		}
		return err
	}
	tables, err := v.catalog.List(ctx, v.who, catalog)
	if err != nil {
		return err
	}
	listing := v.catalog.Listing(v.who)
	for _, table := range tables {
		switch {
		case v.name == "tables":
			add(text(catalog), text(table.Schema), text(table.Table), text(map[bool]string{false: "BASE TABLE", true: "VIEW"}[table.IsView]))
		case v.name == "columns" && v.mayList(catalog, table.Schema, table.Table):
			// A table that cannot be read has no columns to show.
			if entry, err := listing.Resolve(ctx, catalog, table.Schema, table.Table); err == nil {
				listColumns(catalog, entry, add)
			}
		}
	}
	return ctx.Err()
}

func listColumns(catalog string, entry Entry, add func(...pushdown.Value)) {
	var columns []Column
	if entry.Table == nil {
		columns = entry.View.Columns
	} else {
		for _, field := range entry.Table.Schema().Fields() {
			columns = append(columns, Column{field.Name, pushdown.TypeName(field)})
		}
	}
	none := pushdown.NullValue(integerType)
	for i, column := range columns {
		precision, scale := none, none
		var digits, decimals int32
		if _, err := fmt.Sscanf(column.Type+"\n", "DECIMAL(%d,%d)\n", &digits, &decimals); err == nil {
			precision, scale = integer(digits), integer(decimals)
		}
		add(text(catalog), text(entry.Name.Schema), text(entry.Name.Table), text(column.Name), integer(int32(i+1)),
			pushdown.NullValue(textType), text("YES"), text(column.Type), none, precision, scale)
	}
}

func text(s string) pushdown.Value { return pushdown.BytesValue(textType, []byte(s)) }

func integer(n int32) pushdown.Value { return pushdown.IntValue(integerType, int64(n)) }
